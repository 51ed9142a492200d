import { execFile } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { tempDir } from '../../testing/cleanup.ts';
import { findProgram } from '../../testing/programs.ts';
import type { Probe } from './probes.ts';
import { bodyOf, type Door } from './running.ts';

/** No server here answers more in a second. */
const MAX_RATE = 30_000;

export interface Timing {
  calls: number;
  /** Those of a run that had to be made again. */
  untimedCalls?: number;
  seconds: number;
  /** In milliseconds. */
  p50: number;
  p99: number;
}

export type Probes = (n: number) => Probe;

/** Later runs go on where earlier ones ended, so that warming up fills no cache with what is then timed. */
let next = 0;

/** Loads a server with wrk, which checks every reply. The share `excused` of them may be wrong, and count all the same. */
export async function underLoad(
  { url, headers }: Door,
  probes: Probes,
  connections: number,
  seconds: number,
  { lastRate = MAX_RATE, excused = 0 } = {},
): Promise<Timing> {
  const file = join(tempDir(), 'requests');
  const rate = Math.min(MAX_RATE, 3 * lastRate + 100);
  const lines = Array.from({ length: rate * seconds }, () => {
    const probe = probes(++next);
    return [bodyOf(probe, next), ...probe.expect].join('\t');
  });
  writeFileSync(file, lines.join('\n'));
  const { bin, env } = findProgram('wrk');
  const options = [
    '-t1',
    `-c${connections}`,
    `-d${seconds}s`,
    '--timeout',
    '60s',
    '-s',
    join(import.meta.dirname, 'check.lua'),
  ];
  const fields = Object.entries(headers).flatMap(([name, value]) => ['-H', `${name}: ${value}`]);
  const { stdout } = await promisify(execFile)(join(bin, 'wrk'), [...options, ...fields, url, '--', file], { env });
  rmSync(file);
  const result = stdout.slice(stdout.indexOf('RESULT')).split(' ');
  const [, calls = 0, micros = 0, p50 = 0, p99 = 0, ranOut = 0, wrong = Number.NaN] = result.map(Number);
  const complaint = `${wrong} of ${calls} replies of ${url} were wrong: ${result.slice(7).join(' ')}`;
  if (!(wrong <= excused * calls)) throw new Error(complaint);
  if (wrong > 0) console.error(complaint);
  if (!ranOut) return { calls, seconds: micros / 1e6, p50: p50 / 1000, p99: p99 / 1000 };
  if (rate === MAX_RATE) throw new Error(`${url} answers more than ${MAX_RATE} calls a second.`);
  // A request that came twice would meet warm caches, so a run that used them all up is made again with more.
  const again = await underLoad({ url, headers }, probes, connections, seconds, { lastRate: rate, excused });
  return { ...again, untimedCalls: calls + (again.untimedCalls ?? 0) };
}

/** Sends one request at a time, and checks every reply. `pause` runs between them, untimed. */
export async function oneAtATime(
  ask: (body: string) => Promise<string>,
  probes: Probes,
  seconds: number,
  pause?: () => Promise<unknown>,
): Promise<Timing> {
  const lengths: number[] = [];
  for (
    const end = performance.now() + seconds * 1000;
    lengths.length === 0 || performance.now() < end;
    await pause?.()
  ) {
    const probe = probes(++next);
    const [body, start] = [bodyOf(probe, next), performance.now()];
    const reply = await ask(body);
    lengths.push(performance.now() - start);
    if (!probe.expect.every((text) => reply.includes(text)))
      throw new Error(`A reply was wrong: ${reply.slice(0, 300)}`);
  }
  return { calls: lengths.length, seconds, p50: percentile(lengths, 0.5), p99: percentile(lengths, 0.99) };
}

export function percentile(values: readonly number[], share: number): number {
  return Float64Array.from(values).sort()[Math.ceil(values.length * share) - 1] as number;
}
