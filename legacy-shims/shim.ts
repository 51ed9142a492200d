import { CutoverError } from '../core/errors.ts';
import { timed } from '../parity/trial.ts';
import { isGranted } from '../unified-server/access/principal.ts';
import {
  type Answer,
  type CallContext,
  failure,
  type OtherRequest,
  type Tool,
  type ToolCall,
  type ToolSource,
} from '../unified-server/mcp/tool-source.ts';
import type { Brownouts } from './brownouts.ts';
import type { Pairing } from './pairing.ts';
import { asToolAnswer, notOffered, type OtherAnswer, RESOURCE_READ, RpcError } from './requests.ts';
import type { Route, Routes } from './routes.ts';
import type { Shadow } from './shadow.ts';

const RETIRED_POLL_MS = 500;

/** A shim announces resources and prompts before it knows whether its server has any, so it must be able to list none. */
const EMPTY_LISTINGS = new Map([
  ['resources/list', { resources: [] }],
  ['resources/templates/list', { resourceTemplates: [] }],
  ['prompts/list', { prompts: [] }],
]);

/** Stands where a legacy server stood, and sends each call to the side that its mode names at that moment. */
export class Shim implements ToolSource {
  readonly #pairing: Pairing;
  readonly #routes: Routes;
  readonly #shadow: Shadow;
  readonly #brownouts: Brownouts;
  readonly #watch: NodeJS.Timeout;

  constructor(pairing: Pairing, routes: Routes, shadow: Shadow, brownouts: Brownouts) {
    this.#pairing = pairing;
    this.#routes = routes;
    this.#shadow = shadow;
    this.#brownouts = brownouts;
    // Another process retires a server, and no call need come afterwards. The next one in `legacy` starts it again.
    this.#watch = setInterval(
      () => routes.settingOf(pairing.name).retired && pairing.legacy.close(),
      RETIRED_POLL_MS,
    ).unref();
  }

  close(): void {
    clearInterval(this.#watch);
  }

  async listTools(context: CallContext): Promise<Tool[]> {
    return this.#admits(context) ? this.#pairing[this.#route(context).side].listTools(context) : [];
  }

  callTool(call: ToolCall, context: CallContext): Promise<Answer> {
    return this.#send(context, async (source, route) => {
      const run = await timed(() => source.callTool(call, context));
      // A tool of that name is not a resource, though the comparison would take it for one.
      if (isShadowed(route, context) && call.tool !== RESOURCE_READ) this.#shadow.follow(call, run);
      return run.answer;
    });
  }

  request(request: OtherRequest, context: CallContext): Promise<OtherAnswer> {
    return this.#send(context, async (source, route): Promise<OtherAnswer> => {
      const start = performance.now();
      const answer = (await source.request?.(request, context)) ?? notOffered(request);
      const { comparableResource } = this.#pairing.preset;
      if (comparableResource && request.method === RESOURCE_READ && isShadowed(route, context)) {
        const run = { answer: asToolAnswer(answer, comparableResource), ms: performance.now() - start };
        this.#shadow.follow({ tool: request.method, arguments: request.params }, run);
      }
      const nothing = answer.protocolError?.code === RpcError.methodNotFound && EMPTY_LISTINGS.get(request.method);
      return nothing ? { result: nothing, outcome: 'ok' } : answer;
    });
  }

  async #send<Result>(
    context: CallContext,
    ask: (source: ToolSource, route: Route) => Promise<Answer<Result>>,
  ): Promise<Answer<Result | Answer['result']>> {
    const route = this.#route(context);
    const { product, instance } = this.#pairing.entry;
    const refusal = this.#admits(context) ? this.#brownouts.refusal(this.#pairing.name) : notGranted();
    const answer = refusal ? failure(refusal) : await ask(this.#pairing[route.side], route);
    return { ...answer, target: { product, instance }, route };
  }

  #route(caller: CallContext): Route {
    return this.#routes.routeOf(this.#pairing.name, caller);
  }

  #admits({ principal }: CallContext): boolean {
    return isGranted(principal, this.#pairing.entry.product, this.#pairing.entry.instance);
  }
}

function isShadowed({ mode, side }: Route, { principal }: CallContext): boolean {
  return mode !== 'legacy' && side === 'legacy' && !principal.harness;
}

function notGranted(): CutoverError {
  const message = 'This token is not granted the product and instance that this path serves.';
  return new CutoverError('unknown_target', message, 'Create a token with `--grant`.');
}
