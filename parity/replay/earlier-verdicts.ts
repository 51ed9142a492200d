import type { BodyOf, LogEvent } from '../../streams/events.ts';

type VerdictEvent = BodyOf<'verdict'>;

/**
 * The verdicts that an interrupted run has logged. The log is the only record of its progress, so that no crash can
 * come between a verdict and a checkpoint. They lie nearly in the order of their calls, so few are held at a time.
 */
export class EarlierVerdicts {
  readonly #events: AsyncIterator<LogEvent>;
  readonly #run: string;
  readonly #ahead: VerdictEvent[] = [];

  constructor(events: AsyncIterable<LogEvent>, run: string) {
    this.#events = events[Symbol.asyncIterator]();
    this.#run = run;
  }

  /** Each verdict is given once, so a call that was made twice needs two. */
  async take(call: string): Promise<VerdictEvent | undefined> {
    const isWanted = (event: VerdictEvent): boolean => event.call === call && event.source === 'replay';
    const index = this.#ahead.findIndex(isWanted);
    if (index >= 0) return this.#ahead.splice(index, 1)[0];
    for (let next = await this.#events.next(); !next.done; next = await this.#events.next()) {
      if (next.value.type !== 'verdict' || next.value.run !== this.#run) continue;
      const { v, id, at, writer, seq, ...event } = next.value;
      if (isWanted(event)) return event;
      this.#ahead.push(event);
    }
    return undefined;
  }

  /** Those that no logged call took: the verdicts of generated calls. */
  async rest(): Promise<VerdictEvent[]> {
    await this.take('');
    return this.#ahead.splice(0);
  }

  async close(): Promise<void> {
    await this.#events.return?.();
  }
}
