import { digestOfText } from '../../core/digest.ts';
import { CutoverError } from '../../core/errors.ts';
import type { Secrets } from '../../core/secrets.ts';
import { drained } from '../../core/shutdown.ts';
import type { EventLog } from '../../streams/event-log.ts';
import type { BodyOf } from '../../streams/events.ts';
import type { Principal } from '../access/principal.ts';
import { isUse } from './request-subject.ts';
import {
  type Answer,
  type CallContext,
  type Caller,
  type CallToolResult,
  failure,
  firstText,
  type OtherRequest,
  type TargetName,
  type ToolCall,
  type ToolSource,
  toolCallOf,
} from './tool-source.ts';
import { traceIdOf } from './trace.ts';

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
      refused: (other, context, reason) => this.refused(endpoint, other, context, reason),
      listTools: (context) => source.listTools(admitted(context)),
      callTool: (call, context) => {
        const announce = (target: TargetName): Promise<void> =>
          this.#log.append({ type: 'intent', ...this.#describe(endpoint, call, context, target) });
        return this.#record(endpoint, call, context, () => source.callTool(call, { ...admitted(context), announce }));
      },
      request:
        request &&
        ((other, context: CallContext) => {
          const run = (): ReturnType<typeof request> => request(other, admitted(context));
          return isUse(other.method) ? this.#recordRequest(endpoint, other, context, run) : run();
        }),
    };
  }

  /** Records a request that was turned away before it reached an endpoint. */
  async refused(endpoint: string, request: OtherRequest, asker: Asker, reason: CutoverError): Promise<void> {
    await this.#recordRequest(endpoint, request, asker, async () => failure(reason));
  }

  /** Waits for the calls that were cancelled by a shutdown, so that they too are recorded. */
  async close(): Promise<void> {
    await drained(() => this.#running === 0, SETTLE_MS);
  }

  #recordRequest(
    endpoint: string,
    { method, params }: OtherRequest,
    asker: Asker,
    run: () => Promise<Answer<Record<string, unknown>>>,
  ): Promise<Answer<Record<string, unknown>>> {
    if (method === 'tools/call') return this.#record(endpoint, toolCallOf(params), asker, run);
    return this.#record(endpoint, { tool: method, arguments: params }, asker, run, true);
  }

  async #record<Result extends Record<string, unknown>>(
    endpoint: string,
    call: ToolCall,
    asker: Asker,
    run: () => Promise<Answer<Result>>,
    isMethod = false,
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
      const described = this.#describe(endpoint, answer.call ?? call, asker, answer.target);
      await this.#log.append({
        type: 'call',
        ...described,
        server: answer.server,
        method: isMethod ? described.tool : undefined,
        outcome: answer.outcome,
        code: answer.code,
        ms: Math.round((performance.now() - start) * 1000) / 1000,
        digest: digestOfText(firstText(answer.result as CallToolResult) ?? JSON.stringify(answer.result)),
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
