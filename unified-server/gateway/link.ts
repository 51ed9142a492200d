import { setTimeout as sleep } from 'node:timers/promises';
import { CutoverError, toCutoverError } from '../../core/errors.ts';
import { canonicalJson } from '../../core/json.ts';
import type { Secrets } from '../../core/secrets.ts';
import type { Front } from '../files/gateway-files.ts';
import { type Answer, type CallContext, failure, type Notice, type ToolSource } from '../mcp/tool-source.ts';
import type { Upstream } from '../mcp/upstream.ts';
import { LISTINGS, NOTHING, type Offer } from './offer.ts';

/** How long a listing waits for a server's first start. It never waits afterwards. */
export const FIRST_START_MS = 5000;
/** Not every server says when its lists change. */
const FRESH_MS = 10_000;
const RETRY_MS = 1000;
const FIRST_PAUSE_MS = 50;
const LIST_TIMEOUT_MS = 60_000;

export interface Health {
  status: 'idle' | 'starting' | 'up' | 'down';
  /** Why it is down. */
  error?: string;
}

export interface LinkSettings {
  maxCalls: number;
  /** Hidden in the reason why it cannot be reached. */
  secrets: Secrets;
}

export interface LinkEvents {
  changed(): void;
  failed(error: CutoverError): void;
  noticed(notice: Notice): void;
}

/** What an endpoint needs of whatever stands behind a server's name. */
export interface Provider {
  readonly offer: Offer;
  /** Why it cannot be reached, if it cannot. */
  readonly error: CutoverError | undefined;
  /** It has not answered its first listing yet. */
  readonly starting: boolean;
  readonly closed: boolean;
  /** Starts it or renews its offer, if that is due. Gives a promise only where a listing should wait. */
  wake(context: CallContext): Promise<unknown> | undefined;
  /** Looks again now, for a name that a caller knows and we do not. */
  recheck(context: CallContext): Promise<unknown>;
  send<Result>(work: (source: ToolSource) => Promise<Answer<Result>>): Promise<Answer<Result | Answer['result']>>;
}

/** One connection to one server, with what it last listed. Nothing starts until someone asks. */
export class Link implements Provider {
  offer: Offer = NOTHING;
  error: CutoverError | undefined;
  running = 0;
  usedAt = performance.now();
  readonly #name: string;
  readonly #upstream: Upstream;
  readonly #source: Front;
  readonly #maxCalls: number;
  readonly #secrets: Secrets;
  readonly #events: LinkEvents;
  readonly #closing = new AbortController();
  #firstStart: Promise<unknown> | undefined;
  #started = false;
  #listing: Promise<void> | undefined;
  #listedAt = Number.NEGATIVE_INFINITY;
  #outdated = false;
  /** Ends when the listing under way has kept callers waiting long enough. */
  #patience: Promise<unknown> | undefined;
  /** Grows while each listing brings a notice that asks for another. */
  #pauseMs = FIRST_PAUSE_MS;
  #pause: NodeJS.Timeout | undefined;

  /** `source` is the upstream, or something in front of it. */
  constructor(
    name: string,
    upstream: Upstream,
    source: Front,
    { maxCalls, secrets }: LinkSettings,
    events: LinkEvents,
  ) {
    this.#name = name;
    this.#upstream = upstream;
    this.#source = source;
    this.#maxCalls = maxCalls;
    this.#secrets = secrets;
    this.#events = events;
    upstream.onNotice((notice) => {
      if (!notice.method.endsWith('/list_changed')) return events.noticed(notice);
      this.#outdated = true;
      if (!this.#pause) void this.#list([]);
    });
  }

  get health(): Health {
    if (this.error) return { status: 'down', error: this.error.message };
    return { status: this.#listedAt > 0 ? 'up' : this.#firstStart ? 'starting' : 'idle' };
  }

  get starting(): boolean {
    return this.health.status === 'starting';
  }

  /** No call runs, and none waits for the first start. */
  get isIdle(): boolean {
    return this.running === 0 && (this.#started || !this.#firstStart);
  }

  get closed(): boolean {
    return this.#closing.signal.aborted;
  }

  wake({ via = [] }: Pick<CallContext, 'via'>): Promise<unknown> | undefined {
    this.usedAt = performance.now();
    if (this.usedAt - this.#listedAt > (this.error ? RETRY_MS : FRESH_MS)) void this.#list(via);
    // A gateway further in gives up sooner, so that one hanging server there does not hide all the others here.
    const patience = FIRST_START_MS * 0.8 ** Math.max(0, via.length - 1);
    this.#firstStart ??= Promise.race([this.#listing, sleep(patience, undefined, { ref: false })]).then(() => {
      this.#started = true;
    });
    return this.#started ? undefined : this.#firstStart;
  }

  async recheck({ via = [] }: CallContext): Promise<unknown> {
    if (performance.now() - this.#listedAt < RETRY_MS) return;
    return Promise.race([this.#list(via), this.#patience]);
  }

  async send<Result>(
    work: (source: ToolSource) => Promise<Answer<Result>>,
  ): Promise<Answer<Result | Answer['result']>> {
    if (this.running >= this.#maxCalls) {
      const hint = "Try again shortly, or raise the server's `maxCalls`.";
      return failure(new CutoverError('busy', `${this.#name} already has ${this.#maxCalls} calls under way.`, hint));
    }
    this.running++;
    try {
      const answer = await work(this.#source);
      if (answer.code !== 'unavailable') return answer;
      // Listing again finds out how it is, and starts a process that died.
      void this.#list([]);
      return { ...answer, result: this.#secrets.hideIn(answer.result) };
    } finally {
      this.running--;
      this.usedAt = performance.now();
      // A call that was held up until after a reload has connected again.
      if (this.closed && this.running === 0) void this.#upstream.close();
    }
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.#upstream.close();
  }

  #list(via: readonly string[]): Promise<void> {
    if (this.#closing.signal.aborted) return Promise.resolve();
    if (this.#listing) return this.#listing;
    clearTimeout(this.#pause);
    this.#pause = undefined;
    this.#patience = sleep(FIRST_START_MS, undefined, { ref: false });
    this.#listing = this.#fetch(via).finally(() => {
      this.#listing = undefined;
      this.#listedAt = performance.now();
      // A notice that came meanwhile may be about a change that this listing missed. A server that is down waits for a caller.
      if (this.#outdated && !this.error) this.#pause = setTimeout(() => this.#list([]), this.#pauseMs).unref();
      this.#pauseMs = this.#outdated ? Math.min(this.#pauseMs * 2, FRESH_MS) : FIRST_PAUSE_MS;
    });
    return this.#listing;
  }

  async #fetch(via: readonly string[]): Promise<void> {
    this.#outdated = false;
    const context = { via, signal: AbortSignal.any([this.#closing.signal, AbortSignal.timeout(LIST_TIMEOUT_MS)]) };
    const parts = Object.entries(LISTINGS) as [keyof Offer, string][];
    const lists = await Promise.allSettled(
      parts.map(([key, method]) =>
        key === 'tools' ? this.#listTools(context) : this.#upstream.listAll(method, key, context),
      ),
    );
    if (this.#closing.signal.aborted) return;

    // What cannot be listed now stays as it was, so that a server that restarts does not lose its names.
    const offer = Object.fromEntries(
      parts.map(([key], index) => [key, lists[index]?.status === 'fulfilled' ? lists[index].value : this.offer[key]]),
    );
    const cause = lists[0]?.status === 'rejected' ? toCutoverError(lists[0].reason) : undefined;
    const error = cause && new CutoverError(cause.code, this.#secrets.hide(cause.message), cause.hint);
    if (error && error.message !== this.error?.message) this.#events.failed(error);
    this.error = error;
    this.#publish(offer as unknown as Offer);
  }

  /** They show at once, since another of the server's lists may hang. */
  async #listTools(context: Parameters<Front['listTools']>[0]): Promise<Offer['tools']> {
    const tools = await this.#source.listTools(context);
    if (!this.closed) this.#publish({ ...this.offer, tools });
    return tools;
  }

  #publish(offer: Offer): void {
    if (canonicalJson(offer) === canonicalJson(this.offer)) return;
    this.offer = offer;
    this.#events.changed();
  }
}
