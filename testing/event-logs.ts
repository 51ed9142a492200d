import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { Shutdown } from '../core/shutdown.ts';
import type { EventLog, ReadOptions } from '../streams/event-log.ts';
import type { BodyOf } from '../streams/events.ts';
import { natsSchema } from '../streams/nats-config.ts';
import { openStreams } from '../streams/open.ts';
import { onCleanup, tempDir } from './cleanup.ts';

/** The log as one process opens it. `notes` collects what it tells the operator. */
export async function openLog({ dataDir = tempDir(), nats = undefined as object | undefined, ...writer } = {}) {
  const shutdown = new Shutdown();
  onCleanup(() => shutdown.close());
  const notes: string[] = [];
  const note = (fields: object, message: string) => void notes.push(message + JSON.stringify(fields));
  const logger = { info: note, warn: note, error: note };
  const streams = await openStreams({ dataDir, nats: natsSchema.optional().parse(nats), logger, ...writer }, shutdown);
  return { ...streams, dataDir, notes, close: () => shutdown.close() };
}

let streams = 0;

/** A `nats` section with a stream and subjects that no other test of the file uses. */
export function ownStream(url: string) {
  streams++;
  return { url, stream: `LOG${streams}`, subjectPrefix: `log${streams}.` };
}

export function callNumber(n: unknown, fields: Partial<BodyOf<'call'>> = {}): BodyOf<'call'> {
  const request = { caller: 'report', endpoint: '', tool: 'query', product: 'shop', instance: 'prod' };
  return { type: 'call', ...request, arguments: { n }, outcome: 'ok', ms: 1, digest: 'd', ...fields };
}

export const range = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => from + index);

export const appendCalls = (log: EventLog, numbers: unknown[]) =>
  Promise.all(numbers.map((n) => log.append(callNumber(n))));

export const numbersOf = (events: any[]) =>
  events.filter(({ type }) => type === 'call').map((call) => call.arguments.n);

/** Reads into `events`, which a test may look at while a follower still runs. */
export async function readEvents(log: EventLog, options?: ReadOptions, events: any[] = []) {
  for await (const { position, event } of log.read(options)) events.push({ ...event, position });
  return events;
}

/** A NATS client that shares no code with the log. */
export async function plainClient(url: string) {
  const connection = await connect({ servers: url, reconnect: false });
  onCleanup(() => connection.close());
  const manager = await jetstreamManager(connection);

  async function stored(stream: string): Promise<any[]> {
    const { state } = await manager.streams.info(stream);
    const messages = await Promise.all(
      range(0, state.messages).map((n) => manager.streams.getMessage(stream, { seq: n + 1 })),
    );
    return messages.map((message) => ({ ...message!.json<object>(), subject: message!.subject }));
  }
  return { connection, manager, stored };
}
