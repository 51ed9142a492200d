import { ProtocolErrorCode } from '@modelcontextprotocol/server';
import { digestOfText } from '../../core/digest.ts';
import { CutoverError } from '../../core/errors.ts';
import { stringifyJson } from '../../core/json.ts';
import type { Secrets } from '../../core/secrets.ts';
import { drained } from '../../core/shutdown.ts';
import type { EventLog } from '../../streams/event-log.ts';
import type { BodyOf } from '../../streams/events.ts';
import type { Principal } from '../access/principal.ts';
import {
  type Answer,
  type CallContext,
  type Caller,
  type CallToolResult,
  failure,
  firstText,
  type TargetName,
  type ToolCall,
  type ToolSource,
} from './tool-source.ts';
import { traceIdOf } from './trace.ts';

/** Requests that only list what there is. Clients send them on their own, so they are not use. */
const LISTINGS = /\/list$/;
const SETTLE_MS = 5000;
const MAX_NAME_LENGTH = 200;

type Asker = Omit<Caller, 'principal'> & { principal?: Principal } & Pick<CallContext, 'via'>;
type Request = Omit<BodyOf<'intent'>, 'type'>;

/** Commits every call to the log before its answer leaves. It wraps an endpoint once, at the outside. */
export class Recorder {
  readonly #log: EventLog;
  readonly #secrets: Secrets;
  #running = 0;
  #unrecordable = 0;

  constructor(log: EventLog, secrets: Secrets) {
    this.#log = log;
    this.#secrets = secrets;
  }

  get running(): number {
    return this.#running;
  }

  /** How many calls have been refused because the log could not take them. */
  get unrecordable(): number {
    return this.#unrecordable;
  }

  wrap(endpoint: string, source: ToolSource): ToolSource {
    const request = source.request?.bind(source);
    // HTTP has checked this already. A stdio session outlives the check at its start.
    const admitted = (context: CallContext): CallContext => {
      if (context.principal.endpoints.includes(endpoint) || context.principal.harness) return context;
      throw new CutoverError(
        'unauthenticated',
        'The token has expired or been revoked.',
        'Start again with a new one.',
      );
    };
    return {
      listen: source.listen?.bind(source),
      listTools: (context) => source.listTools(admitted(context)),
      callTool: (call, context) => {
        if (call.malformed) return this.#record(endpoint, call, context, async () => malformed());
        const announce = (target: TargetName): Promise<void> =>
          this.#log.append({ type: 'intent', ...this.#describe(endpoint, call, context, target) });
        return this.#record(endpoint, call, context, () => source.callTool(call, { ...admitted(context), announce }));
      },
      request:
        request &&
        ((other, context: CallContext) => {
          if (LISTINGS.test(other.method)) return request(other, admitted(context));
          const call = { tool: other.method, arguments: other.params };
          return this.#record(endpoint, call, context, () => request(other, admitted(context)), other.method);
        }),
    };
  }

  /** Records a call that was turned away before it reached an endpoint. */
  async refused(endpoint: string, call: ToolCall, asker: Asker, reason: unknown): Promise<void> {
    await this.#record(endpoint, call, asker, async () => failure(reason));
  }

  /** Waits for the calls that were cancelled by a shutdown, so that they too are recorded. */
  async close(): Promise<void> {
    await drained(() => this.#running === 0, SETTLE_MS);
  }

  async #record<Result extends Record<string, unknown>>(
    endpoint: string,
    call: ToolCall,
    asker: Asker,
    run: () => Promise<Answer<Result>>,
    method?: string,
  ): Promise<Answer<Result | CallToolResult>> {
    this.#running++;
    try {
      this.#log.assertWritable();
      const start = performance.now();
      let answer: Answer<Result | CallToolResult>;
      try {
        answer = await run();
      } catch (thrown) {
        answer = failure(thrown);
      }
      await this.#log.append({
        type: 'call',
        ...this.#describe(endpoint, answer.call ?? call, asker, answer.target),
        server: answer.server,
        method,
        outcome: answer.outcome,
        code: answer.code,
        ms: Math.round((performance.now() - start) * 1000) / 1000,
        digest: digestOfText(firstText(answer.result as CallToolResult) ?? stringifyJson(answer.result)),
        mode: answer.route?.mode,
        side: answer.route?.side,
      });
      return answer.outcome === 'ok' ? answer : this.#withoutSecrets(answer);
    } catch (thrown) {
      this.#unrecordable++;
      return failure(thrown);
    } finally {
      this.#running--;
    }
  }

  #withoutSecrets<Result>(answer: Answer<Result>): Answer<Result> {
    const { result, protocolError } = this.#secrets.hideIn({
      result: answer.result,
      protocolError: answer.protocolError,
    });
    return { ...answer, result, protocolError };
  }

  #describe(endpoint: string, call: ToolCall, asker: Asker, target?: TargetName): Request {
    const given = {
      tool: call.tool.slice(0, MAX_NAME_LENGTH),
      arguments: call.arguments,
      client: asker.client?.slice(0, MAX_NAME_LENGTH),
      product: target?.product ?? null,
      instance: target?.instance ?? null,
    };
    const shown = this.#secrets.hideIn(given);
    return {
      caller: asker.principal?.name ?? null,
      client: shown.client,
      address: asker.address,
      harness: asker.principal?.harness,
      endpoint,
      via: asker.via,
      trace: asker.trace && traceIdOf(asker.trace),
      tool: shown.tool,
      product: shown.product,
      instance: shown.instance,
      arguments: shown.arguments,
      redacted: shown === given ? undefined : true,
    };
  }
}

function malformed(): Answer {
  const message = 'A call needs `name` as a string, and `arguments` as an object.';
  const answer = failure(new CutoverError('invalid_arguments', message, 'Correct the request.'));
  return { ...answer, protocolError: { code: ProtocolErrorCode.InvalidParams, message } };
}
