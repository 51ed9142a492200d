import { setTimeout as sleep } from 'node:timers/promises';
import { startLoad } from '../../testing/load.ts';
import { startNats } from '../../testing/nats.ts';
import { until } from '../../testing/until.ts';
import { audit, backlogOf, machine, noneFailed, type Scenario, secondsToDrain, startShop } from './stage.ts';

/** NATS is down when the token is made and the server starts, comes up, and goes down again under load. */
export const natsOutage: Scenario = async (quick) => {
  const outageMs = quick ? 1000 : 180_000;
  const nats = await startNats();
  await nats.stop();
  const place = await machine({ products: (await startShop()).products, nats: { url: nats.url } });
  const { url } = await place.spawnServer();
  const load = startLoad(() => [url], place.bearer, 2000);
  const caughtUp = () => until('shipping keeps up', async () => (await backlogOf(url)) < 300, 600_000);

  await until('calls wait for NATS', async () => (await backlogOf(url)) > 600);
  await nats.start();
  await caughtUp();
  await nats.stop();
  await sleep(outageMs);
  const backlog = await backlogOf(url);
  await nats.start();
  const start = performance.now();
  await caughtUp();
  const secondsToCatchUp = Math.round((performance.now() - start) / 1000);
  const seen = await load.stop();
  await secondsToDrain(url);
  const { counts, holds } = await audit(place.dir, seen);
  return {
    counts: { outageSeconds: outageMs / 1000, backlog, secondsToCatchUp, ...counts },
    holds: holds && backlog > 0 && noneFailed(seen),
  };
};
