import type { Clock } from '../core/clock.ts';
import { Secrets } from '../core/secrets.ts';
import type { EventLog } from '../streams/event-log.ts';
import type { BodyOf, Stamp } from '../streams/events.ts';
import type { State } from '../streams/state.ts';
import { type Excerpt, Excerpts, excerptOf } from './excerpts.ts';
import { causeOf } from './mismatches.ts';
import { type Hearing, type Ruling, rulingOn } from './ruling.ts';
import { type Found, runTrial, type Sides, type Subject, type Turns } from './trial.ts';
import type { Waiver } from './waivers/waiver.ts';

/** Shadowing shares a machine with callers, so it plants in its first answers, and then in few. */
const SHADOW_PLANTS = { first: 20, thenOneIn: 20 };
/** Planting is a quarter of a replay's work. It is mostly waivers that let a change survive. */
const UNWAIVED_PLANTS = { first: 500, thenOneIn: 20 };
const UNSTAMPED: Stamp = { shim: '', build: '', configuration: '' };

export interface Recording {
  log: EventLog;
  state: State;
  secrets: Secrets;
  target: { product: string; instance: string };
  stamp(waivers: readonly Waiver[]): Stamp;
}

export interface BenchOptions {
  sides: Sides;
  /** Asked once for each call. */
  waivers?: () => readonly Waiver[];
  /** Without it nothing is stored, and events have an empty stamp. */
  record?: Recording;
  /** Stands in for `rulingOn`, to do its work elsewhere. */
  rule?(hearing: Hearing): Promise<Ruling | undefined>;
  clock?: Clock;
}

export interface Tried {
  event: BodyOf<'verdict'>;
  /** Of a disputed call. */
  excerpt?: Excerpt;
}

/** The one path of a comparison, for shadowing and replay alike: run, judge, plant and record. */
export class Bench {
  readonly sides: Sides;
  readonly #options: BenchOptions;
  #agreed = { configuration: '', count: 0 };

  constructor(options: BenchOptions) {
    this.sides = options.sides;
    this.#options = options;
  }

  async try(subject: Subject, source: BodyOf<'verdict'>['source'], signal: AbortSignal, turns?: Turns): Promise<Tried> {
    const tried = await this.compare(subject, source, signal, turns);
    await this.record(tried);
    return tried;
  }

  /** Stores nothing. What it gives is plain data, so that another process can record it. */
  async compare(
    subject: Subject,
    source: BodyOf<'verdict'>['source'],
    signal: AbortSignal,
    turns?: Turns,
  ): Promise<Tried> {
    const { format } = this.sides;
    const { record, clock = Date.now, rule = (hearing: Hearing) => rulingOn(hearing, format) } = this.#options;
    const waivers = this.#options.waivers?.() ?? [];
    const secrets = record?.secrets ?? new Secrets();
    const logged = record ? secrets.hideIn(subject.call) : subject.call;
    const stamp = record?.stamp(waivers) ?? UNSTAMPED;

    const conclude = async (found: Found): Promise<(Ruling & { found: Found }) | undefined> => {
      const plants =
        source === 'shadow'
          ? this.#isDueToPlant(stamp, SHADOW_PLANTS)
          : waivers.length > 0 || this.#isDueToPlant(stamp, UNWAIVED_PLANTS);
      const ruling = await rule({ call: subject.call, found, logged, waivers, now: clock(), stamp, source, plants });
      return ruling && { ...ruling, found };
    };
    const { event, exhibits, found } = await runTrial(subject, this.sides, signal, conclude, turns);
    if (event.evidence) this.#agreed.count++;

    const excerpt = exhibits && excerptOf(subject.call, found, exhibits, format, secrets);
    if (excerpt) event.cause = causeOf(event, excerpt);
    return { event, excerpt };
  }

  async record({ event, excerpt }: Tried): Promise<void> {
    const { record, clock = Date.now } = this.#options;
    try {
      const stored = record && excerpt && { ...excerpt, ...record.target, at: new Date(clock()).toISOString() };
      if (stored) await new Excerpts(record.state, event.shim).keep(event.cause as string, event.call, stored);
    } finally {
      // A mismatch must block, even if there is no room for its excerpt.
      await record?.log.append(event);
    }
  }

  #isDueToPlant({ configuration }: Stamp, { first, thenOneIn }: typeof SHADOW_PLANTS): boolean {
    // New rules have proved nothing yet.
    if (configuration !== this.#agreed.configuration) this.#agreed = { configuration, count: 0 };
    const { count } = this.#agreed;
    return count < first || count % thenOneIn === 0;
  }
}
