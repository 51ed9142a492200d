import { beforeAll, describe, expect, test } from 'vitest';
import { ExactNumber } from '../core/json.ts';
import { appendCalls, callNumber, numbersOf, openLog, ownStream, range, readEvents } from '../testing/event-logs.ts';
import { startNats } from '../testing/nats.ts';
import { eventSchema } from './events.ts';

let url: string;
beforeAll(async () => void ({ url } = await startNats()));

describe.each([
  ['the embedded log', () => ({})],
  ['the NATS log', () => ({ nats: ownStream(url) })],
])('%s', (_, settings) => {
  test('reads as empty until something is written', async () => {
    expect(await readEvents((await openLog(settings())).log)).toEqual([]);
  });

  test("numbers a writer's events between a start and a stop, and keeps them for the next process", async () => {
    const shared = settings();
    const { log, dataDir, close } = await openLog(shared);
    await log.watch({ watching: ['shop-db'], transport: 'http' });
    await appendCalls(log, [1]);
    await close();
    await expect(log.append(callNumber(2))).rejects.toMatchObject({ code: 'log_unavailable' });
    const events = await readEvents((await openLog({ ...shared, dataDir })).log);
    expect(events.map(({ seq, phase, type }) => `${seq} ${phase ?? type}`)).toEqual([
      '1 start',
      '2 alive',
      '3 call',
      '4 stop',
    ]);
    for (const event of events) expect(eventSchema.parse(event).id).toBe(`${event.writer}-${event.seq}`);
  });

  test('sends heartbeats while nobody calls', async () => {
    const { log } = await openLog({ ...settings(), ...{ heartbeatMs: 50 } });
    await log.watch({ watching: ['shop-db'] });
    await expect.poll(async () => (await readEvents(log))[3]).toMatchObject({ phase: 'alive', watching: ['shop-db'] });
  });

  test('gives all that was committed, in order, over many pages, and goes on after a position', async () => {
    const { log } = await openLog(settings());
    await appendCalls(log, range(0, 8000));
    const events = await readEvents(log);
    expect(numbersOf(events)).toEqual(range(0, 8000));
    expect(numbersOf(await readEvents(log, { after: events.at(-3).position }))).toEqual([7998, 7999]);
    expect(numbersOf(await readEvents(log, { after: 'end', back: 1 }))).toEqual([7999]);
    expect(await readEvents(log, { after: 'end' })).toEqual([]);
  });

  test('keeps arguments exactly, whatever their size', async () => {
    const { log } = await openLog(settings());
    const large = [1_048_000, 1_048_576, 3_000_000].map((bytes) => 'é'.repeat(bytes / 2));
    const values = [new ExactNumber('9007199254740993'), 'nul \0, lone \ud800, 😀\r\n', ...large, 'last'];
    await appendCalls(log, values);
    expect(numbersOf(await readEvents(log))).toEqual(values);
  });

  test('does not chase the events that its reader writes', async () => {
    const { log } = await openLog(settings());
    await appendCalls(log, [1, 2]);
    let count = 0;
    for await (const _ of log.read()) await appendCalls(log, [++count]);
    expect(count).toBe(3);
  });

  test("follows another process's events until it is told to stop", async () => {
    const shared = settings();
    const { log, dataDir } = await openLog(shared);
    await appendCalls(log, [1]);
    const [stop, seen] = [new AbortController(), []];
    const following = readEvents((await openLog({ ...shared, dataDir })).log, { follow: stop.signal }, seen);
    await expect.poll(() => numbersOf(seen)).toEqual([1]);
    await appendCalls(log, [2, 3]);
    await expect.poll(() => numbersOf(seen)).toEqual([1, 2, 3]);
    stop.abort();
    await following;
  });
});
