import { CutoverError } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';
import { type BodyOf, EVENT_VERSION, type EventBody, type LogEvent } from './events.ts';

export interface Entry {
  /** Rises along the log. Pass it as `after` to go on from here. */
  position: number;
  event: LogEvent;
}

export interface ReadOptions {
  /** Start after this position, or at the end. The default is the beginning. */
  after?: number | 'end';
  /** With `after: 'end'`, start this many positions earlier. */
  back?: number;
  /** Keep waiting for new events until this is aborted. */
  follow?: AbortSignal;
  /** The reader drops repeated events itself, which spares a look at all that came before `after`. */
  repeats?: true;
}

export type Watch = Pick<BodyOf<'heartbeat'>, 'watching' | 'transport' | 'running'>;

/** The append-only record of everything that happens. */
export interface EventLog {
  /** Resolves once the event is committed on this machine, and would survive `kill -9`. */
  append(body: EventBody): Promise<void>;
  /** Says that this process now serves, and which shims. Its heartbeats repeat that, even if nobody calls. */
  watch(watch: Watch): Promise<void>;
  /** Appends a heartbeat now. */
  beat(): Promise<void>;
  /** Throws while events cannot be committed, so that work is refused before it runs. */
  assertWritable(): void;
  /** Each event once, and each writer's events in order. */
  read(options?: ReadOptions): AsyncIterable<Entry>;
  close(): Promise<void>;
}

/** The same log, with another way of appending. */
export function withAppend(log: EventLog, append: EventLog['append']): EventLog {
  return {
    append,
    watch: (watch) => log.watch(watch),
    beat: () => log.beat(),
    assertWritable: () => log.assertWritable(),
    read: (options) => log.read(options),
    close: () => log.close(),
  };
}

/** The position after which a read starts, in a log that ends at `end`. */
export function startOf({ after = 0, back = 0 }: ReadOptions, end: number): number {
  return after === 'end' ? Math.max(0, end - back) : after;
}

export function decodeEvent(json: string): LogEvent {
  return readable(parseJson(json) as LogEvent);
}

/** Refuses an event that this release would misread. */
export function readable(event: LogEvent): LogEvent {
  if (event.v === EVENT_VERSION) return event;
  const message = `The log holds an event of version ${event.v}, and this release reads version ${EVENT_VERSION}.`;
  throw new CutoverError('invalid_file', message, 'Upgrade Cutover.');
}

export async function* eventsOf(log: Pick<EventLog, 'read'>, options?: ReadOptions): AsyncIterable<LogEvent> {
  for await (const { event } of log.read(options)) yield event;
}
