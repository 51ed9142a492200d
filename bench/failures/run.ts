// Breaks things under load, and compares what callers saw with the log: `npm run failures [-- SCENARIO…]`.
import { cpus } from 'node:os';
import { messageOf } from '../../core/errors.ts';
import { cleanUp } from '../../testing/cleanup.ts';
import { scenarios } from './scenarios.ts';

const chosen = process.argv.slice(2);
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
for (const name of chosen.length > 0 ? chosen : Object.keys(scenarios)) {
  const scenario = scenarios[name];
  if (!scenario) throw new Error(`There is no scenario "${name}". There are: ${Object.keys(scenarios).join(', ')}.`);
  const start = performance.now();
  const { counts, holds } = await scenario(false)
    .catch((error) => ({ counts: { error: messageOf(error) }, holds: false }))
    .finally(cleanUp);
  console.log(
    `${name} ${holds ? 'holds' : 'DOES NOT HOLD'}, in ${Math.round((performance.now() - start) / 1000)} s: ${JSON.stringify(counts)}`,
  );
  if (!holds) process.exitCode = 1;
}
