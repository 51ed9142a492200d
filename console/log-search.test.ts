import { describe, expect, test } from 'vitest';
import { createLogger } from '../core/logger.ts';
import { Secrets } from '../core/secrets.ts';
import { Shutdown } from '../core/shutdown.ts';
import { natsSchema } from '../streams/nats-config.ts';
import { openStreams } from '../streams/open.ts';
import { onCleanup, tempDir } from '../testing/cleanup.ts';
import { startNats } from '../testing/nats.ts';
import { searchBack } from './log-search.ts';

describe.each([
  ['the embedded log', async () => undefined],
  ['NATS', async () => natsSchema.parse({ url: (await startNats()).url })],
])('on %s', (_, nats) => {
  test('a search that is cut short again and again still finds each event once, the latest first', async () => {
    const options = { dataDir: tempDir(), nats: await nats(), logger: createLogger(new Secrets([]), process.stderr) };
    const shutdown = new Shutdown();
    onCleanup(() => shutdown.close());
    const { log } = await openStreams(options, shutdown);
    const counts = Array.from({ length: 1000 }, (_, count) => count);
    await Promise.all(counts.map((count) => log.append({ type: 'uncompared', shim: 'old', count })));

    for (const wanted of [(count: number) => count < 3, (count: number) => count % 7 === 0 || count > 900]) {
      const search = { matches: ((event) => wanted(event.count)) as never, limit: 50, mayGoOn: () => false };
      const pages = [await searchBack<any>(log, search)];
      for (let rest; (rest = pages.at(-1)!.rest);)
        pages.push(await searchBack(log, { ...search, before: rest.before }));
      expect(pages.length).toBeGreaterThan(3);
      expect(pages[0]!.rest!.at).toBeDefined();
      expect(pages.flatMap(({ entries }) => entries.map(({ event }) => event.count))).toEqual(
        counts.filter(wanted).reverse(),
      );
    }
  });
});
