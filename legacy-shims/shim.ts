import { ProtocolErrorCode } from '@modelcontextprotocol/server';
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
import type { Pairing } from './pairing.ts';
import type { Routes } from './routes.ts';
import type { Shadow } from './shadow.ts';

type Route = NonNullable<Answer['route']>;
type OtherAnswer = Answer<Record<string, unknown>>;

const { MethodNotFound } = ProtocolErrorCode;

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

  constructor(pairing: Pairing, routes: Routes, shadow: Shadow) {
    this.#pairing = pairing;
    this.#routes = routes;
    this.#shadow = shadow;
  }

  async listTools(context: CallContext): Promise<Tool[]> {
    return this.#admits(context) ? this.#pairing[this.#route().side].listTools(context) : [];
  }

  callTool(call: ToolCall, context: CallContext): Promise<Answer> {
    return this.#send(context, async (source, { mode }) => {
      const run = await timed(() => source.callTool(call, context));
      if (mode === 'shadow' && !context.principal.harness) this.#shadow.follow(call, run);
      return run.answer;
    });
  }

  request(request: OtherRequest, context: CallContext): Promise<OtherAnswer> {
    return this.#send(context, async (source): Promise<OtherAnswer> => {
      const answer = (await source.request?.(request, context)) ?? notOffered(request);
      const nothing = answer.protocolError?.code === MethodNotFound && EMPTY_LISTINGS.get(request.method);
      return nothing ? { result: nothing, outcome: 'ok' } : answer;
    });
  }

  async #send<Result>(
    context: CallContext,
    ask: (source: ToolSource, route: Route) => Promise<Answer<Result>>,
  ): Promise<Answer<Result | Answer['result']>> {
    const route = this.#route();
    const { product, instance } = this.#pairing.entry;
    const answer = this.#admits(context) ? await ask(this.#pairing[route.side], route) : notGranted();
    return { ...answer, target: { product, instance }, route };
  }

  #route(): Route {
    const mode = this.#routes.modeOf(this.#pairing.name);
    return { mode, side: mode === 'unified' ? 'unified' : 'legacy' };
  }

  #admits({ principal }: CallContext): boolean {
    return isGranted(principal, this.#pairing.entry.product, this.#pairing.entry.instance);
  }
}

function notGranted(): Answer {
  const message = 'This token is not granted the product and instance that this path serves.';
  return failure(new CutoverError('unknown_target', message, 'Create a token with `--grant`.'));
}

function notOffered({ method }: OtherRequest): OtherAnswer {
  return {
    ...failure(new CutoverError('unknown_tool', `${method} is not offered here.`, 'Call a tool instead.')),
    protocolError: { code: MethodNotFound, message: 'Method not found' },
  };
}
