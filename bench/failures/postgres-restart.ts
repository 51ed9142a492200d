import { startLoad } from '../../testing/load.ts';
import { until } from '../../testing/until.ts';
import { audit, machine, type Scenario, startShop } from './stage.ts';

/** Postgres is stopped and started under load. */
export const postgresRestart: Scenario = async (quick) => {
  const [restarts, callsBetween] = quick ? [1, 300] : [10, 5000];
  const { postgres, products } = await startShop();
  const place = await machine({ products });
  const { url } = await place.spawnServer();
  const { seen, stop } = startLoad(() => [url], place.bearer);
  const failed = () => seen.answered.length - seen.right;
  async function recovered(): Promise<void> {
    const wanted = seen.right + callsBetween;
    await until('calls succeed', () => seen.right >= wanted);
  }

  for (let round = 0; round < restarts; round++) {
    await recovered();
    const before = failed();
    await postgres.stop();
    await until('a call fails', () => failed() > before);
    await postgres.start();
  }
  await recovered();
  const whenBack = failed();
  await recovered();
  const { counts, holds } = await audit(place.dir, await stop());
  const failedAfterwards = failed() - whenBack;
  const isClear = Object.keys(seen.errors).join() === 'unavailable';
  return {
    counts: { restarts, ...counts, failedAfterwards },
    holds: holds && isClear && seen.unanswered + failedAfterwards === 0,
  };
};
