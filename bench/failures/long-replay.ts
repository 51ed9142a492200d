import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { EmbeddedLog } from '../../streams/embedded-log.ts';
import { EventStore } from '../../streams/event-store.ts';
import { BIN, spawnCommand, workspace } from '../../testing/cutover.ts';
import { callNumber } from '../../testing/event-logs.ts';
import { startNats } from '../../testing/nats.ts';
import { megabytesOf } from '../../testing/process-stats.ts';
import { type Scenario, startShop } from './stage.ts';

const MAX_GROWTH = 1.25;

interface Measure {
  megabytes: number;
  found: number;
}

async function fill(dir: string, calls: number): Promise<void> {
  const store = new EventStore(join(dir, '.cutover'));
  const log = new EmbeddedLog(store);
  for (let n = 1; n <= calls; n++) {
    const given = { sql: `select ${n} as n, name from items where id = ${n % 1000}` };
    const committed = log.append(
      callNumber(n, { endpoint: 'legacy/old', arguments: given, mode: 'legacy', side: 'legacy' }),
    );
    if (n % 5000 === 0) await committed;
  }
  await log.close();
  store.close();
}

/** Runs a command, and gives its peak of memory and how many of its lines hold `wanted`. */
async function measured(dir: string, argv: string[], wanted: string): Promise<Measure> {
  const { child, exited, stderr } = spawnCommand(dir, argv);
  let [megabytes, found] = [0, 0];
  const watch = setInterval(() => {
    if (child.exitCode === null) megabytes = megabytesOf(child.pid, 'VmHWM') || megabytes;
  }, 20);
  for await (const line of createInterface({ input: child.stdout })) found += line.split(wanted).length - 1;
  if ((await exited.finally(() => clearInterval(watch)))[0] !== 0) throw new Error(`${argv[1]} failed: ${stderr()}`);
  return { megabytes, found };
}

/** Exports and replays a log, and then one ten times as long. Legacy is a second Cutover, which is quick. */
export const longReplay =
  (store: 'embedded' | 'nats'): Scenario =>
  async (quick) => {
    const { products } = await startShop();
    const standIn = workspace({
      products,
      legacy: { old: { command: 'false', product: 'shop' } },
    });
    await standIn.succeed('route', 'old', 'unified', '--force', '--reason', 'It stands in for a legacy server.');
    const serve = ['serve', '--stdio', '--endpoint', 'legacy/old', '--config', join(standIn.dir, 'cutover.yaml')];
    const old = { command: process.execPath, args: [BIN, ...serve], product: 'shop' };

    const runs: { calls: number; exporting: Measure; replaying: Measure }[] = [];
    for (const calls of quick ? [200] : [100_000, 1_000_000]) {
      const nats = store === 'nats' ? { url: (await startNats()).url } : undefined;
      const { dir } = workspace({ products, legacy: { old }, nats });
      await fill(dir, calls);
      const exporting = await measured(dir, ['log', 'export'], '"type":"call"');
      const replaying = await measured(
        dir,
        ['parity', 'replay', 'old', '--json', '--concurrency', '16'],
        '"verdict":"match"',
      );
      runs.push({ calls, exporting, replaying });
    }
    const holds = (['exporting', 'replaying'] as const).every((work) => {
      const limit = (runs[0]?.[work].megabytes ?? 0) * MAX_GROWTH;
      return runs.every((run) => run[work].found === run.calls && run[work].megabytes <= limit);
    });
    return { counts: { runs }, holds };
  };
