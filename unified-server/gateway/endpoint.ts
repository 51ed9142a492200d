import { ProtocolErrorCode } from '@modelcontextprotocol/server';
import { CutoverError, toCutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import type { Principal } from '../access/principal.ts';
import { refusePinned } from '../mcp/pins.ts';
import {
  type Answer,
  type CallContext,
  failure,
  type Notice,
  type OtherRequest,
  type Tool,
  type ToolCall,
  type ToolSource,
} from '../mcp/tool-source.ts';
import { loop, withRoute } from './hops.ts';
import { chain, type Middleware } from './middleware.ts';
import { LISTINGS } from './offer.ts';
import { forward } from './provider.ts';
import { itemsOf, type Shelf, type Table } from './table.ts';
import type { Destination, View } from './view.ts';
import type { Watch } from './watches.ts';

type Result = Record<string, unknown>;

/** What clients are shown of each shelf. */
const lists = new WeakMap<object, object[]>();

/** What an endpoint asks of its gateway. Each answer is by the configuration of that moment. */
interface Surroundings {
  hop(): string;
  viewFor(principal: Principal): View;
  /** By namespace. */
  middleware(): ReadonlyMap<string, { layers: Middleware[] }>;
  listen(principal: Principal, listener: (notice: Notice) => void): () => void;
  subscribed(watch: Watch): void;
}

/** The namespaces of one endpoint, as one tool source. */
export class Endpoint implements ToolSource {
  readonly #around: Surroundings;

  constructor(around: Surroundings) {
    this.#around = around;
  }

  listTools(context: CallContext): Promise<Tool[]> {
    return this.#list('tools', context) as Promise<Tool[]>;
  }

  async callTool(call: ToolCall, outer: CallContext): Promise<Answer> {
    try {
      const context = this.#enter(outer);
      // Taken with the view, since a reload may come while the tool is looked for.
      const middleware = this.#around.middleware();
      const found = this.#around.viewFor(context.principal).find('tools', call.tool, context);
      const { provider, original, pin, namespaces, server, item } = found instanceof Promise ? await found : found;
      const send = (passed: ToolCall, given: CallContext): Promise<Answer> => {
        try {
          refusePinned(passed, Object.keys(pin));
          const pinned = { tool: original, arguments: { ...passed.arguments, ...pin } };
          return provider.send((source) => source.callTool(pinned, given)).catch(failure);
        } catch (thrown) {
          return Promise.resolve(failure(thrown));
        }
      };
      const layers = namespaces.flatMap((name) => middleware.get(name)?.layers ?? []);
      return { ...(await chain(layers, send)(call, context)), server, outputSchema: (item as Tool).outputSchema };
    } catch (thrown) {
      return failure(thrown);
    }
  }

  async request({ method, params }: OtherRequest, outer: CallContext): Promise<Answer<Result>> {
    try {
      const [kind] = Object.entries(LISTINGS).find(([, listing]) => listing === method) ?? [];
      if (kind) return { result: { [kind]: await this.#list(kind as keyof Table, outer) }, outcome: 'ok' };
      const context = this.#enter(outer);
      const view = this.#around.viewFor(context.principal);
      if (method === 'prompts/get') {
        const prompt = await view.find('prompts', String(params.name), context);
        return await forward(prompt, { method, params: { ...params, name: prompt.original } }, context);
      }
      if (method === 'completion/complete') {
        const answer = await complete(view, params, context);
        // To a client that code means that the whole endpoint has no completions.
        if (answer.protocolError?.code !== ProtocolErrorCode.MethodNotFound) return answer;
        return { result: { completion: { values: [] } }, outcome: 'ok', server: answer.server };
      }
      if (/^resources\/(read|subscribe|unsubscribe)$/.test(method)) {
        const answer = await toResource(view, { method, params }, context);
        const { principal, via, held } = context;
        const { outcome, server } = answer;
        if (held && server && outcome === 'ok') {
          const provider = view.providers.get(server);
          this.#around.subscribed({ principal, via, held, uri: String(params.uri), server, provider });
        }
        return answer;
      }
      return refusal(
        new CutoverError('unknown_tool', 'Method not found', 'Call a tool instead.'),
        ProtocolErrorCode.MethodNotFound,
      );
    } catch (thrown) {
      const error = toCutoverError(thrown);
      return refusal(
        error,
        error.code === 'not_found' ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.InternalError,
      );
    }
  }

  listen(principal: Principal, listener: (notice: Notice) => void): () => void {
    return this.#around.listen(principal, listener);
  }

  async #list(kind: keyof Table, outer: CallContext): Promise<object[]> {
    const table = await this.#around.viewFor(outer.principal).awake(this.#enter(outer));
    const hop = outer.via && this.#around.hop();
    const shelf = table[kind] as Shelf<object>;
    const list = (): object[] => itemsOf(shelf).map((item) => withRoute(item, hop));
    if (hop) return list();
    if (!lists.has(shelf)) lists.set(shelf, Object.freeze(list()) as object[]);
    return lists.get(shelf) as object[];
  }

  #enter(context: CallContext): CallContext {
    const hop = this.#around.hop();
    const { via = [] } = context;
    if (via.includes(hop)) throw loop([...via.slice(via.indexOf(hop)), hop]);
    return { ...context, via: [...via, hop] };
  }
}

async function complete(view: View, params: Result, context: CallContext): Promise<Answer<Result>> {
  const method = 'completion/complete';
  const ref = isObject(params.ref) ? params.ref : {};
  if (ref.type === 'ref/prompt') {
    const prompt = await view.find('prompts', String(ref.name), context);
    return forward(prompt, { method, params: { ...params, ref: { ...ref, name: prompt.original } } }, context);
  }
  const uri = String(ref.uri);
  const kind = (await view.awake(context)).resourceTemplates.has(uri) ? 'resourceTemplates' : 'resources';
  return forward(await view.find(kind, uri, context), { method, params }, context);
}

async function toResource(view: View, request: OtherRequest, context: CallContext): Promise<Answer<Result>> {
  const uri = String(request.params.uri);
  let destinations: Destination[];
  try {
    destinations = [await view.find('resources', uri, context)];
  } catch (error) {
    if (toCutoverError(error).code !== 'not_found') throw error;
    destinations = view.keepersOf(uri);
  }
  const missing = new CutoverError(
    'not_found',
    `No resource has the URI "${uri.slice(0, 200)}".`,
    '`resources/list` shows them.',
  );
  let answer = refusal(missing, ProtocolErrorCode.InvalidParams, { uri });
  for (const destination of destinations) {
    answer = await forward(destination, request, context);
    if (answer.outcome === 'ok') break;
  }
  return answer;
}

function refusal(error: CutoverError, code: number, data: unknown = error.toJSON()): Answer<Result> {
  return { ...failure(error), protocolError: { code, message: error.message, data } };
}
