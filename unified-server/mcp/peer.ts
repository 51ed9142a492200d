import { ProtocolError, ProtocolErrorCode, SUBSCRIPTION_ID_META_KEY } from '@modelcontextprotocol/server';
import { CutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { Roster } from '../../core/roster.ts';
import type { Audience } from './audience.ts';
import { canAnswer } from './backchannel.ts';
import { type Asker, PendingCall, type UpstreamLimits } from './pending-call.ts';
import type { Notice } from './tool-source.ts';
import type { Message, Wire } from './wire.ts';

type Result = Record<string, unknown>;

const { InvalidRequest, MethodNotFound } = ProtocolErrorCode;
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
  readonly #calls = new Roster<unknown, PendingCall>();
  readonly #audience: Audience;
  #lastId = 0;
  #lost: Error | undefined;

  constructor(wire: Wire, limits: UpstreamLimits, audience: Audience, events: PeerEvents) {
    this.#audience = audience;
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
    const call: PendingCall = new PendingCall({ method, params }, asker, this.#limits, {
      tell: (message) => this.tell(message),
      ended: (abandoned) => this.#forget(id, abandoned),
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

  #forget(id: number, abandoned: boolean): void {
    this.#calls.take(id);
    if (!abandoned) return;
    void this.tell({ method: 'notifications/cancelled', params: { requestId: id } });
    this.wire.abandon?.(id);
  }

  #receive({ id, method, params = {}, result, error }: Message, during: Message['id']): void {
    if (method === undefined) {
      // Without an id, only a result or an error shows that this is an answer at all.
      if (id !== undefined || result || error) this.#calls.get(id ?? during)?.finish(outcomeOf({ result, error }));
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
    } else if (method === 'notifications/subscriptions/acknowledged') {
      const id = during ?? (params._meta as Result | undefined)?.[SUBSCRIPTION_ID_META_KEY];
      this.#calls.get(id)?.acknowledge(params.notifications);
    } else if (/\/(list_changed|updated)$/.test(method)) this.#events.noticed({ method, params });
    else {
      const call = this.#ownerOf(during);
      const only = this.#audience.listener(this.keepsToStreams);
      if (call) call.notify({ method, params });
      else if (only !== undefined) this.#events.noticed({ method, params, only });
    }
  }

  /** The call on whose stream a message came. Without a stream, it takes one token ever, and one client's calls now. */
  #ownerOf(during: Message['id']): PendingCall | undefined {
    if (during !== undefined || this.keepsToStreams) return this.#calls.get(during);
    if (this.#audience.isShared) return undefined;
    const callers = new Set([...this.#calls.values()].map((call) => call.caller));
    callers.delete(undefined);
    return callers.size === 1 ? this.#likeliestOf([...callers][0]) : undefined;
  }

  /** Calls tend to ask in the order that they were made, and one question at a time. */
  #likeliestOf(caller: unknown): PendingCall | undefined {
    const calls = [...this.#calls.values()].filter((call) => call.caller === caller);
    return calls.find((call) => !call.isAsking) ?? calls[0];
  }
}

function outcomeOf({ result, error }: Message): Result | Error {
  if (isObject(error)) return new ProtocolError(error.code, error.message, error.data);
  if (!error && isObject(result)) return result;
  const reason = "The server's answer is neither a result nor an error of JSON-RPC.";
  return new CutoverError('upstream_error', reason, 'The call may have run.');
}
