import type { Setting } from '../legacy-shims/routes.ts';
import { beforeRouting, type Judged } from './checklist.ts';
import type { Case } from './criteria/criterion.ts';
import { staleServers } from './criteria/parity.ts';
import { openDisputes } from './ledger/disputes.ts';

export interface Step {
  /** Unset where there is only waiting to do, or nothing at all. */
  command?: string;
  reason: string;
}

/** The one thing that takes a migration further. */
export function nextStep({ mode, retired }: Setting, criteria: readonly Judged[], given: Case): Step {
  const { ledger, subject, settings, now } = given;
  const { shim } = subject.stamp;
  const blocking = new Map(criteria.flatMap(({ id, status, detail }) => (status === 'pass' ? [] : [[id, detail]])));
  const run = (command: string, reason: string): Step => ({ command: `cutover ${command}`, reason });
  const because = (id: string, command?: string): Step => {
    const reason = `${id}: ${blocking.get(id)}`;
    return command ? run(command, reason) : { reason };
  };

  if (retired) return { reason: 'It is retired.' };
  if (mode === 'legacy' && ledger.decisions.returned && blocking.has('rollback')) return because('rollback');
  const early = beforeRouting.find(({ id }) => blocking.has(id))?.id;
  if (early && mode === 'legacy')
    return run(`route ${shim} shadow`, 'Shadowing compares each call, and changes no answer.');
  if (early === 'names') return because(early, ledger.tools.size > 0 ? `parity names ${shim}` : undefined);
  if (early === 'isolation') return because(early, 'parity isolation');
  const [stale] = staleServers(given);
  if (stale) return { reason: stale.detail };
  if (early) {
    const isDisputed = openDisputes(ledger.disputes, subject, now).length > 0;
    const replay = `parity replay ${shim}${early === 'parity' ? ' --generate' : ''}`;
    return because(early, isDisputed ? `parity mismatches ${shim}` : replay);
  }
  if (mode !== 'unified') return run(`route ${shim} unified`, 'The evidence allows it.');

  // The rehearsal reaches legacy, and so must come before the quiet period.
  if (blocking.has('rollback')) return because('rollback', `route ${shim} legacy`);
  const item = ['bypass', ...settings.manual.keys()].find((id) => blocking.has(id));
  if (item) return because(item, `decommission attest ${shim} ${item}`);
  const waiting = ['coverage', 'quiet', ...(subject.ownCriteria ?? []).map(({ id }) => id)].find((id) =>
    blocking.has(id),
  );
  if (waiting) return because(waiting);
  if (blocking.has('approval')) return because('approval', `decommission approve ${shim}`);
  return run(`decommission retire ${shim}`, 'Every criterion passes.');
}
