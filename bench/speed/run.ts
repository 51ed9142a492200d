// Runs us and our peers in turn on the same data: `npm run bench [-- NAME…]`. It needs Linux.
import { cpus } from 'node:os';
import { cleanUp } from '../../testing/cleanup.ts';
import { queryOnce } from '../../testing/postgres.ts';
import { installPeers } from './contenders.ts';
import { startDatabases } from './data.ts';
import { LIMITS_HEAD, limits } from './limits.ts';
import { RACE_HEAD, race } from './race.ts';
import { workloads } from './workloads.ts';

const names = [...Object.keys(workloads), ...Object.keys(limits)];
const chosen = process.argv.length > 2 ? process.argv.slice(2) : names;
const unknown = chosen.find((name) => !names.includes(name));
if (unknown) throw new Error(`There is no "${unknown}". There are: ${names.join(', ')}.`);

try {
  installPeers();
  const urlOf = await startDatabases();
  const [version] = await queryOnce(await urlOf('shop'), 'show server_version');
  console.log(`Node ${process.version}, Postgres ${version?.server_version}, ${cpus().length} × ${cpus()[0]?.model}\n`);

  console.log(RACE_HEAD);
  for (const workload of chosen.flatMap((name) => workloads[name] ?? [])) {
    if (!(await race(workload, workload.database && (await urlOf(workload.database))))) process.exitCode = 1;
  }
  console.log(`\n${LIMITS_HEAD}`);
  for (const { title, unit, most, least, measure } of chosen.flatMap((name) => limits[name] ?? [])) {
    const figure = await measure(await urlOf('shop'));
    const holds = figure <= (most ?? figure) && figure >= (least ?? figure);
    const limit = most === undefined ? `at least ${least}` : `at most ${most}`;
    console.log(`| ${title} | ${Number(figure.toPrecision(3))} ${unit}${holds ? '' : ', SHORT'} | ${limit} ${unit} |`);
    if (!holds) process.exitCode = 1;
  }
} finally {
  await cleanUp();
}
