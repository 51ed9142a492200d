import { setTimeout as sleep } from 'node:timers/promises';
import { connectClient } from '../../testing/cutover.ts';
import { startLoad } from '../../testing/load.ts';
import { startNats } from '../../testing/nats.ts';
import { queryOnce } from '../../testing/postgres.ts';
import { descriptorsOf, megabytesOf } from '../../testing/process-stats.ts';
import { audit, machine, noneFailed, type Scenario, startShop } from './stage.ts';

const SAMPLES = 30;
const MAX_GROWTH = 1.1;

/** Steady load with NATS, beside clients that come, make a good and a bad call, and go. */
export const soak: Scenario = async (quick) => {
  const lengthMs = quick ? 3000 : 15 * 60_000;
  const [{ postgres, products }, nats] = await Promise.all([startShop(), startNats()]);
  const place = await machine({ products, nats: { url: nats.url } });
  const { url, child } = await place.spawnServer();
  const load = startLoad(() => [url], place.bearer, 1000);
  const samples: Record<string, number[]> = { megabytes: [], descriptors: [], connections: [] };

  for (let sample = 0; sample < SAMPLES; sample++) {
    for (const end = performance.now() + lengthMs / SAMPLES; performance.now() < end; await sleep(50)) {
      const client = await connectClient(`${url}/mcp`, place.bearer);
      await client.call('list_tables', { product: 'shop' });
      await client.call('query', { product: 'shop', sql: `select missing_${Math.round(performance.now())}` });
      await client.close();
    }
    const sessions = await queryOnce(
      postgres.url,
      "select from pg_stat_activity where backend_type = 'client backend'",
    );
    samples.megabytes?.push(megabytesOf(child.pid, 'VmRSS'));
    samples.descriptors?.push(descriptorsOf(child.pid));
    samples.connections?.push(sessions.length - 1);
  }

  const seen = await load.stop();
  const { counts, holds } = await audit(place.dir, seen);
  // The first third is for warming up.
  const peaks = Object.entries(samples).map(([name, values]) => {
    const [middle, last] = [1, 2].map((third) =>
      Math.max(...values.slice((third * SAMPLES) / 3).slice(0, SAMPLES / 3)),
    );
    return { name, middle: middle as number, last: last as number };
  });
  // Memory is still warming up in the quick form, and is no matter for a test.
  const isFlat = peaks.every(
    ({ name, middle, last }) => (quick && name === 'megabytes') || last <= middle * MAX_GROWTH + (quick ? 20 : 2),
  );
  const shown = Object.fromEntries(peaks.map(({ name, middle, last }) => [name, `${middle} then ${last}`]));
  return { counts: { seconds: lengthMs / 1000, ...counts, ...shown }, holds: holds && noneFailed(seen) && isFlat };
};
