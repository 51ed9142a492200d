import { statSync } from 'node:fs';
import { envFileIn } from '../../core/env-file.ts';
import type { Runtime } from '../runtime.ts';
import { type Finding, failed } from './finding.ts';

const GROUP_AND_OTHERS = 0o077;

export function checkEnvFile(folder: string): Finding[] {
  const path = envFileIn(folder);
  if (!((statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & GROUP_AND_OTHERS)) return [];
  return [
    { subject: '.env', status: 'warn', message: 'Other users can read it.', fix: `chmod 600 ${JSON.stringify(path)}` },
  ];
}

/** Writes a heartbeat, and with NATS waits until the stream has it. */
export async function checkLog({ config, log, state }: Runtime): Promise<Finding[]> {
  try {
    await log.beat();
  } catch (error) {
    return [failed('log', error)];
  }
  const local: Finding = { subject: 'log', status: 'ok', message: `Events can be written to ${config.dataDir}.` };
  if (!config.nats) return [local];
  try {
    for await (const _ of log.read({ after: 'end' })) break;
  } catch (error) {
    return [local, failed('NATS', error)];
  }
  const fix = 'Check that the account may create and use key-value buckets.';
  return [
    local,
    state.mayBeStale()
      ? failed('NATS', 'The stream works, but the bucket of the state does not.', fix)
      : { subject: 'NATS', status: 'ok', message: `The stream ${config.nats.stream} has this machine's events.` },
  ];
}
