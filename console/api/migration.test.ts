import { expect, test } from 'vitest';
import { emptyTraffic, observeTraffic } from '../../decommission/ledger/traffic.ts';
import { DAY, HOUR, MINUTE } from '../../testing/history.ts';
import { seriesOf } from './migration.ts';

test.each([0, 10, 1000, MINUTE, 7 * MINUTE, HOUR, 5 * HOUR])('the chart holds every call, at %i ms apart', (apart) => {
  const traffic = emptyTraffic();
  for (let index = 0; index < 900; index++)
    observeTraffic(traffic, { side: index < 600 ? 'legacy' : 'unified' } as never, 9000 * DAY + index * apart);
  const { bars } = seriesOf(traffic);
  const total = (side: string) => bars.reduce((sum, bar) => sum + bar[side], 0);
  expect([total('legacy'), total('unified'), bars.length <= 48]).toEqual([600, 300, true]);
});
