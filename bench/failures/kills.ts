import { startLoad } from '../../testing/load.ts';
import { startNats } from '../../testing/nats.ts';
import { until } from '../../testing/until.ts';
import { audit, machine, type Scenario, startShop } from './stage.ts';

/** The server is killed again and again while calls are under way. */
export const kills =
  (store: 'embedded' | 'nats'): Scenario =>
  async (quick) => {
    const [calls, times] = quick ? [1500, 2] : [100_000, 20];
    const nats = store === 'nats' ? { url: (await startNats()).url } : undefined;
    const place = await machine({ products: (await startShop()).products, nats });
    let server = await place.spawnServer();
    const load = startLoad(() => [server.url], place.bearer);
    for (let round = 1; round <= times + 1; round++) {
      await until('enough calls are answered', () => load.seen.answered.length >= (calls * round) / (times + 1));
      if (round > times) break;
      server.child.kill('SIGKILL');
      await server.exited;
      server = await place.spawnServer();
    }
    const seen = await load.stop();
    const { counts, holds } = await audit(place.dir, seen);
    return { counts: { kills: times, ...counts }, holds: holds && seen.right === seen.answered.length };
  };
