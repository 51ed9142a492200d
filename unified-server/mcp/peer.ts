import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { CutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { canAnswer } from './backchannel.ts';
import { Leftovers, type Utterance } from './leftovers.ts';
import { type Asker, PendingCall, type UpstreamLimits } from './pending-call.ts';
import type { Notice } from './tool-source.ts';
import { HttpRefusal, type Message, type Wire } from './wire.ts';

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
  readonly #calls = new Map<unknown, PendingCall>();
  readonly #leftovers = new Leftovers();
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
    if (call.caller !== undefined) this.#leftovers.called(call.user);
    const answer = call.wait(asker);
    // Callers choose their progress tokens, so two may have the same.
    const meta = params._meta as Result | undefined;
    const sent = meta?.progressToken === undefined ? params : { ...params, _meta: { ...meta, progressToken: id } };
    this.wire
      .send({ jsonrpc: '2.0', id, method, params: sent }, headers)
      .then(
        this.wire.abandon && (() => this.#calls.has(id) && this.#fail(id, new Error('It hung up before it answered.'))),
        (reason) => this.#fail(id, reason),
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
    this.#leave(id, call);
  }

  /** A call whose line broke may still be running, unlike one that either side turned down. */
  #fail(id: number, reason: Error): void {
    const call = this.#calls.get(id);
    const turnedDown = reason instanceof CutoverError || (reason instanceof HttpRefusal && reason.status < 500);
    if (call && !turnedDown) this.#leave(id, call);
    call?.finish(reason);
  }

  #leave(id: number, { caller, user }: PendingCall): void {
    if (caller !== undefined) this.#leftovers.left(id, caller, user, performance.now());
  }

  #receive({ id, method, params = {}, result, error }: Message, during: Message['id']): void {
    if (method === undefined) {
      this.#leftovers.answered(id);
      // Without an id, only a result or an error shows that this is an answer at all.
      if (id !== undefined || result || error) this.#calls.get(id ?? during)?.finish(outcomeOf({ result, error }));
    } else if (!isObject(params)) {
      if (id !== undefined) void this.tell({ id, error: { code: InvalidRequest, message: 'Invalid params' } });
    } else if (id === undefined) this.#hear({ method, params }, during);
    else if (method === 'ping') void this.tell({ id, result: {} });
    else {
      const call = this.#ownerOf(during, 'question');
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
      const call = this.#ownerOf(during, 'notice');
      if (call) call.notify({ method, params });
      else if (this.#soleUser) this.#events.noticed({ method, params, only: this.#soleUser });
    }
  }

  /** The call on whose stream a message came. Without a stream, there is one only if one caller made all that run. */
  #ownerOf(during: Message['id'], kind: Utterance): PendingCall | undefined {
    if (during !== undefined || this.keepsToStreams) return this.#calls.get(during);
    if (this.isIdle) this.#leftovers.spokeUnasked(kind);
    const callers = new Set([...this.#calls.values()].map((call) => call.caller));
    callers.delete(undefined);
    const call = callers.size === 1 ? this.#likeliestOf([...callers][0]) : undefined;
    return call && !this.#leftovers.castDoubtOn(kind, call.caller, call.user, performance.now()) ? call : undefined;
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
