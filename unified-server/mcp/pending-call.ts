import { randomUUID } from 'node:crypto';
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { cancelled, messageOf } from '../../core/errors.ts';
import type { CallContext, Notice, OtherRequest } from './tool-source.ts';
import type { Message } from './wire.ts';

type Result = Record<string, unknown>;

export interface UpstreamLimits {
  /** How long a call may go without an answer or progress. */
  silenceMs: number;
  /** How long a call waits for a 2026 client to come back with its input. */
  inputMs: number;
  maxAnswerBytes: number;
}

/** Whoever waits for an answer. A request of our own has no principal. */
export interface Asker extends Partial<Pick<CallContext, 'principal' | 'signal' | 'via' | 'back' | 'held' | 'trace'>> {
  /** Replaces `silenceMs`. */
  patienceMs?: number;
  /** With `subscriptions/listen`: hears which of the notifications the server has agreed to send. */
  acknowledged?(notifications: unknown): void;
}

interface Line {
  tell(message: Message): unknown;
  ended(abandoned: boolean): void;
  /** Puts a question to the same caller through another of its calls, if it has one. */
  handOver(id: Message['id'], question: OtherRequest): boolean;
}

interface Question extends OtherRequest {
  id: Message['id'];
  /** It may be from another call of the same caller. */
  guessed: boolean;
  withdrawn: AbortController;
}

export class Silence extends Error {
  override readonly message = 'It did not answer in time.';
}

const STATE_PREFIX = 'cutover-held:';
const MAX_HELD_PER_TOKEN = 100;
const MAX_QUESTIONS = 100;
/** The methods that may answer `input_required`. */
const CAN_BE_HELD = ['tools/call', 'prompts/get', 'resources/read'];

/** The calls of 2025 servers that wait for a 2026 client to come back, by token and then by `requestState`. */
class HeldCalls {
  readonly #byToken = new Map<string, Map<unknown, PendingCall>>();

  hold(token: string, call: PendingCall): string {
    const state = STATE_PREFIX + randomUUID();
    const held = this.#byToken.get(token) ?? new Map<unknown, PendingCall>();
    if (held.size >= MAX_HELD_PER_TOKEN) held.values().next().value?.abandon(cancelled());
    this.#byToken.set(token, held.set(state, call));
    return state;
  }

  release(token: string, state: unknown): void {
    const held = this.#byToken.get(token);
    if (held?.delete(state) && held.size === 0) this.#byToken.delete(token);
  }

  /** Goes on with the call that a repeated request names. */
  resume(request: OtherRequest, asker: Asker): Promise<Result> {
    const call = this.#byToken.get(asker.principal?.name ?? '')?.get(asker.back?.retry.requestState);
    if (call?.isRepeatedBy(request)) return call.resume(asker);
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'Invalid or expired requestState');
  }
}

/** One for the process, so that a token's limit is the same however many servers it calls. */
export const heldCalls = new HeldCalls();

/** A request that another server has not answered yet, with what that server asks and says meanwhile. */
export class PendingCall {
  readonly method: string;
  /** Unset for a request of our own, and for one that runs nothing. */
  readonly caller: unknown;
  readonly #params: Result;
  readonly #limits: UpstreamLimits;
  readonly #line: Line;
  #asker: Asker;
  #waiter: { resolve(result: Result): void; reject(reason: Error): void } | undefined;
  #timer: NodeJS.Timeout | undefined;
  #questions: Map<string, Question> | undefined;
  #state: string | undefined;
  #outcome: Result | Error | undefined;

  constructor({ method, params }: OtherRequest, asker: Asker, limits: UpstreamLimits, line: Line) {
    this.method = method;
    this.caller = asker.principal && !method.endsWith('/list') ? (asker.back?.caller ?? this) : undefined;
    this.#params = params;
    this.#asker = asker;
    this.#limits = limits;
    this.#line = line;
  }

  get capabilities(): Result {
    const { back } = this.#asker;
    return back && (!back.modern || CAN_BE_HELD.includes(this.method)) ? back.capabilities : {};
  }

  get isAsking(): boolean {
    return Boolean(this.#questions?.size);
  }

  wait(asker: Asker): Promise<Result> {
    this.#asker = asker;
    const patienceMs = asker.patienceMs ?? this.#limits.silenceMs;
    if (patienceMs < Number.POSITIVE_INFINITY) this.#timer = setTimeout(() => this.abandon(new Silence()), patienceMs);
    asker.signal?.addEventListener('abort', this);
    return new Promise((resolve, reject) => {
      this.#waiter = { resolve, reject };
    });
  }

  /** The caller's signal calls this. */
  handleEvent(): void {
    this.abandon(cancelled());
  }

  finish(outcome: Result | Error, abandoned = false): void {
    if (this.#outcome) return;
    this.#outcome = outcome;
    this.#line.ended(abandoned);
    for (const { id, method, params, guessed, withdrawn } of this.#questions?.values() ?? []) {
      withdrawn.abort();
      if (abandoned || !guessed || !this.#line.handOver(id, { method, params }))
        this.#refuse(id, new Error('The call has ended.'));
    }
    this.#questions = undefined;
    if (this.#waiter) this.#answer(outcome);
  }

  abandon(reason: Error): void {
    this.#release();
    this.finish(reason, true);
  }

  progress(params: Result): void {
    if (!this.#waiter) return;
    this.#timer?.refresh();
    const progressToken = (this.#asker.back?.params._meta as Result | undefined)?.progressToken;
    if (progressToken !== undefined)
      this.notify({ method: 'notifications/progress', params: { ...params, progressToken } });
  }

  acknowledge(notifications: unknown): void {
    this.#asker.acknowledged?.(notifications);
  }

  notify(notice: Notice): void {
    if (this.#waiter) this.#asker.back?.notify(notice);
  }

  /** Puts a 2025 server's request to the caller. */
  ask(id: Message['id'], request: OtherRequest, guessed: boolean): void {
    const { back } = this.#asker;
    const question = { ...request, id, guessed, withdrawn: new AbortController() };
    const key = `question-${id}`;
    this.#questions ??= new Map();
    if (this.#questions.size >= MAX_QUESTIONS) this.#refuse(id, new Error('Too many questions are open.'));
    else {
      this.#questions.set(key, question);
      if (!back?.modern) this.#put(key, question);
      else if (this.#waiter) this.#hold();
    }
  }

  withdraw(id: unknown): void {
    const key = `question-${id}`;
    this.#questions?.get(key)?.withdrawn.abort();
    this.#questions?.delete(key);
  }

  isRepeatedBy({ method, params }: OtherRequest): boolean {
    return method === this.method && params.name === this.#params.name && params.uri === this.#params.uri;
  }

  resume(asker: Asker): Promise<Result> {
    this.#release();
    const answer = this.wait(asker);
    for (const [key, result] of Object.entries(asker.back?.retry.inputResponses ?? {})) this.#reply(key, result);
    if (this.#outcome) this.#answer(this.#outcome);
    else if (this.#questions?.size) this.#hold();
    return answer;
  }

  #put(key: string, { id, method, params, withdrawn }: Question): void {
    this.#timer?.refresh();
    this.#asker.back?.ask({ method, params }, withdrawn.signal).then(
      (result) => this.#reply(key, result),
      (reason) => this.#questions?.delete(key) && this.#refuse(id, reason),
    );
  }

  #reply(key: string, result: unknown): void {
    const id = this.#questions?.get(key)?.id;
    if (!this.#questions?.delete(key)) return;
    this.#timer?.refresh();
    this.#line.tell({ id, result: result as Result });
  }

  #refuse(id: Message['id'], reason: unknown): void {
    const { code = ProtocolErrorCode.InternalError, data } = reason instanceof ProtocolError ? reason : {};
    this.#line.tell({ id, error: { code, message: messageOf(reason), data } });
  }

  /** Answers `input_required`, while the server goes on waiting. */
  #hold(): void {
    const open = [...(this.#questions ?? [])].map(([key, { method, params }]) => [key, { method, params }]);
    this.#state = heldCalls.hold(this.#asker.principal?.name ?? '', this);
    this.#answer({ resultType: 'input_required', inputRequests: Object.fromEntries(open), requestState: this.#state });
    this.#timer = setTimeout(() => this.abandon(new Silence()), this.#limits.inputMs).unref();
  }

  #release(): void {
    clearTimeout(this.#timer);
    heldCalls.release(this.#asker.principal?.name ?? '', this.#state);
  }

  #answer(outcome: Result | Error): void {
    clearTimeout(this.#timer);
    this.#asker.signal?.removeEventListener('abort', this);
    if (outcome instanceof Error) this.#waiter?.reject(outcome);
    else this.#waiter?.resolve(outcome);
    this.#waiter = undefined;
  }
}
