import { setTimeout as sleep } from 'node:timers/promises';
import { describeDuration } from '../../core/clock.ts';
import { CutoverError, toCutoverError } from '../../core/errors.ts';
import { canonicalJson } from '../../core/json.ts';
import type { Logger } from '../../core/logger.ts';
import type { Secrets } from '../../core/secrets.ts';
import { listed } from '../../core/words.ts';
import type { Front } from '../files/gateway-files.ts';
import type { Asker } from '../mcp/pending-call.ts';
import { type Answer, type CallContext, failure, type Notice, type ToolSource } from '../mcp/tool-source.ts';
import type { Upstream } from '../mcp/upstream.ts';
import { LISTINGS, NOTHING, type Offer, sifted } from './offer.ts';
import type { Health, Provider } from './provider.ts';

/** How long a listing waits for a server's first start. It never waits afterwards. */
const FIRST_START_MS = 5000;
/** Not every server says when its lists change. */
const FRESH_MS = 10_000;
const RETRY_MS = 1000;
const FIRST_PAUSE_MS = 50;
const LIST_TIMEOUT_MS = 60_000;

type Subject = 'server' | keyof Offer;

interface LinkSettings {
  maxCalls: number;
  /** Hidden in the reason why it cannot be reached. */
  secrets: Secrets;
  logger: Logger;
}

interface LinkEvents {
  changed(): void;
  noticed(notice: Notice): void;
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
  readonly #logger: Logger;
  /** What was last logged about each, since a listing is repeated every few seconds. */
  readonly #complaints = new Map<Subject, string>();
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
    { maxCalls, secrets, logger }: LinkSettings,
    events: LinkEvents,
  ) {
    this.#name = name;
    this.#upstream = upstream;
    this.#source = source;
    this.#maxCalls = maxCalls;
    this.#secrets = secrets;
    this.#logger = logger;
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

  get isInUse(): boolean {
    return this.running > 0 || this.#upstream.hasSubscribers;
  }

  get hasResources(): boolean {
    return this.#upstream.hasResources;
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
      if (!this.starting) return;
      const missing = this.offer === NOTHING ? 'tools, prompts and resources' : 'prompts and resources';
      const message = `The server ${this.#name} has not listed after ${describeDuration(patience)}, so its ${missing} are left out until it does.`;
      this.#complain('server', message, 'Clients that listen are told when they come. Others must list again.');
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
    const asker = { via, signal: this.#closing.signal, patienceMs: LIST_TIMEOUT_MS };
    const kinds = Object.keys(LISTINGS) as (keyof Offer)[];
    const lists = await Promise.allSettled(kinds.map((kind) => this.#fetchList(kind, asker)));
    if (this.closed) return;

    // What cannot be listed now stays as it was, so that a server that restarts does not lose its names.
    const offer = Object.fromEntries(
      kinds.map((kind, index) => [kind, lists[index]?.status === 'fulfilled' ? lists[index].value : this.offer[kind]]),
    );
    const errors = lists.map((list) => (list.status === 'rejected' ? this.#withoutSecrets(list.reason) : undefined));
    this.error = errors[kinds.indexOf('tools')];
    if (this.error) this.#complain('server', this.error.message, this.error.hint);
    else {
      if (this.#complaints.delete('server'))
        this.#logger.info({ server: this.#name }, `The server ${this.#name} is up.`);
      for (const [index, kind] of kinds.entries()) {
        const error = errors[index];
        if (error) this.#complain(kind, `${this.#listingOf(kind)} failed: ${error.message}`, error.hint);
      }
    }
    this.#publish(offer as unknown as Offer);
  }

  async #fetchList(kind: keyof Offer, asker: Asker): Promise<unknown[]> {
    const listing =
      kind === 'tools' ? this.#source.listTools(asker) : this.#upstream.listAll(LISTINGS[kind], kind, asker);
    const { valid, invalid } = sifted(kind, await listing, this.#upstream.sendsHeaders);
    if (invalid.length === 0) this.#complaints.delete(kind);
    else {
      const message = `${this.#listingOf(kind)} has items that are not valid MCP, and are left out: ${listed(invalid)}.`;
      this.#complain(kind, message, 'Correct those fields in the server.');
    }
    // Tools show at once, since another of the server's lists may hang.
    if (kind === 'tools' && !this.closed) this.#publish({ ...this.offer, tools: valid as Offer['tools'] });
    return valid;
  }

  #listingOf(kind: keyof Offer): string {
    return `${LISTINGS[kind]} of the server ${this.#name}`;
  }

  #withoutSecrets(thrown: unknown): CutoverError {
    const { code, message, hint } = toCutoverError(thrown);
    return new CutoverError(code, this.#secrets.hide(message), hint);
  }

  #complain(about: Subject, message: string, hint: string): void {
    if (this.#complaints.get(about) !== message) this.#logger.warn({ server: this.#name, hint }, message);
    this.#complaints.set(about, message);
  }

  #publish(offer: Offer): void {
    if (canonicalJson(offer) === canonicalJson(this.offer)) return;
    this.offer = offer;
    this.#events.changed();
  }
}
