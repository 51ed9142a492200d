import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { isObject } from '../../core/json.ts';
import { canAnswer } from './backchannel.ts';
import { type Asker, PendingCall, type UpstreamLimits } from './pending-call.ts';
import type { Notice } from './tool-source.ts';
import type { Message, Wire } from './wire.ts';

type Result = Record<string, unknown>;

const { InvalidRequest, MethodNotFound } = ProtocolErrorCode;
/** A server may go on with a call that was cancelled, and what it then asks is not for the next caller. */
const LINGER_MS = 30_000;
const SHARED =
  'The gateway cannot tell which caller this is for, since the server is shared. Set `perCaller: true` on it.';

export interface PeerEvents {
  noticed(notice: Notice): void;
  lost(): void;
}

/** JSON-RPC with one other server. It decides which call each of the server's own messages belongs to. */
export class Peer {
  readonly wire: Wire;
  /** Set for a server whose messages outside a call's stream are known to belong to no call. */
  keepsToStreams = false;
  readonly #limits: UpstreamLimits;
  readonly #events: PeerEvents;
  readonly #calls = new Map<unknown, PendingCall>();
  /** When each caller last left a call unfinished. */
  readonly #lingering = new Map<unknown, number>();
  /** The name of the only token that has made calls, or null once there are several. */
  #soleUser: string | null | undefined;
  #lastId = 0;
  #lost: Error | undefined;

  constructor(wire: Wire, limits: UpstreamLimits, events: PeerEvents) {
    this.wire = wire;
    this.#limits = limits;
    this.#events = events;
  }

  get isIdle(): boolean {
    return [...this.#calls.values()].every((call) => call.method === 'subscriptions/listen');
  }

  start(): Promise<void> {
    return this.wire.start({
      received: (message, during) => this.#receive(message, during),
      refused: (id, reason) => this.#calls.get(id)?.finish(reason),
      lost: (reason) => this.#lose(reason),
    });
  }

  request(method: string, params: Result, asker: Asker = {}, headers?: Record<string, string>): Promise<Result> {
    if (this.#lost || asker.signal?.aborted) return Promise.reject(this.#lost ?? asker.signal?.reason);
    const id = ++this.#lastId;
    const name = asker.principal?.name;
    if (name !== undefined && name !== this.#soleUser) this.#soleUser = this.#soleUser === undefined ? name : null;
    const call: PendingCall = new PendingCall({ method, params }, asker, this.#limits, {
      tell: (message) => this.tell(message),
      ended: (abandoned) => this.#forget(id, call, abandoned),
      handOver: (asked, question) => {
        const next = this.#lost ? undefined : this.#likeliestOf(call.caller);
        next?.ask(asked, question, true);
        return next !== undefined;
      },
    });
    this.#calls.set(id, call);
    const answer = call.wait(asker);
    // Callers choose their progress tokens, so two may have the same.
    const meta = params._meta as Result | undefined;
    const sent = meta?.progressToken === undefined ? params : { ...params, _meta: { ...meta, progressToken: id } };
    this.wire
      .send({ jsonrpc: '2.0', id, method, params: sent }, headers)
      .then(
        this.wire.abandon && (() => this.#calls.get(id)?.finish(new Error('It hung up before it answered.'))),
        (reason) => call.finish(reason),
      );
    return answer;
  }

  /** Sends what has no answer. */
  tell(message: Message): Promise<void> {
    return this.#lost ? Promise.resolve() : this.wire.send({ jsonrpc: '2.0', ...message }).catch(() => {});
  }

  close(): Promise<void> {
    this.#lose(new Error('Connection closed'));
    return this.wire.close();
  }

  #lose(reason: Error): void {
    if (this.#lost) return;
    this.#lost = reason;
    this.#events.lost();
    for (const call of this.#calls.values()) call.finish(reason);
  }

  #forget(id: number, call: PendingCall, abandoned: boolean): void {
    this.#calls.delete(id);
    if (!abandoned) return;
    void this.tell({ method: 'notifications/cancelled', params: { requestId: id } });
    this.wire.abandon?.(id);
    if (call.caller === undefined) return;
    this.#forgetLingering();
    this.#lingering.delete(call.caller);
    this.#lingering.set(call.caller, performance.now());
  }

  #forgetLingering(): void {
    for (const [caller, since] of this.#lingering) {
      if (performance.now() - since < LINGER_MS) return;
      this.#lingering.delete(caller);
    }
  }

  #receive({ id, method, params = {}, result, error }: Message, during: Message['id']): void {
    if (method === undefined) {
      const outcome = error ? new ProtocolError(error.code, error.message, error.data) : result;
      if (isObject(outcome)) this.#calls.get(id ?? during)?.finish(outcome);
    } else if (!isObject(params)) {
      if (id !== undefined) void this.tell({ id, error: { code: InvalidRequest, message: 'Invalid params' } });
    } else if (id === undefined) this.#hear({ method, params }, during);
    else if (method === 'ping') void this.tell({ id, result: {} });
    else {
      const call = this.#ownerOf(during);
      if (!call) void this.tell({ id, error: { code: InvalidRequest, message: SHARED } });
      // Roots would hold for the whole session, and so for every caller.
      else if (method !== 'roots/list' && canAnswer(call.capabilities, { method, params }))
        call.ask(id, { method, params }, during === undefined);
      else void this.tell({ id, error: { code: MethodNotFound, message: `The client does not support ${method}.` } });
    }
  }

  #hear({ method, params }: Required<Omit<Notice, 'only'>>, during: Message['id']): void {
    if (method === 'notifications/progress') this.#calls.get(params.progressToken)?.progress(params);
    else if (method === 'notifications/cancelled') {
      for (const call of this.#calls.values()) call.withdraw(params.requestId);
    } else if (/\/(list_changed|updated|acknowledged)$/.test(method)) this.#events.noticed({ method, params });
    else {
      const call = this.#ownerOf(during);
      if (call) call.notify({ method, params });
      else if (this.#soleUser) this.#events.noticed({ method, params, only: this.#soleUser });
    }
  }

  /** The call on whose stream a message came. Without a stream, there is one only if one caller made all that run. */
  #ownerOf(during: Message['id']): PendingCall | undefined {
    if (during !== undefined || this.keepsToStreams) return this.#calls.get(during);
    this.#forgetLingering();
    const callers = new Set([...[...this.#calls.values()].map((call) => call.caller), ...this.#lingering.keys()]);
    callers.delete(undefined);
    return callers.size === 1 ? this.#likeliestOf([...callers][0]) : undefined;
  }

  /** Calls tend to ask in the order that they were made, and one question at a time. */
  #likeliestOf(caller: unknown): PendingCall | undefined {
    const calls = [...this.#calls.values()].filter((call) => call.caller === caller);
    return calls.find((call) => !call.isAsking) ?? calls[0];
  }
}
