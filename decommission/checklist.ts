import type { LogEvent } from '../streams/events.ts';
import { type Case, type Criterion, type Finding, unknown } from './criteria/criterion.ts';
import { isolation } from './criteria/isolation.ts';
import { names } from './criteria/names.ts';
import { parity } from './criteria/parity.ts';
import { quiet } from './criteria/quiet.ts';
import { emptyLedger, type Ledger, observe } from './ledger/ledger.ts';
import type { Subject } from './subject.ts';

const unchecked = (id: string): Criterion => ({ id, judge: () => unknown('This release cannot check it.') });

const criteria: readonly Criterion[] = [
  names,
  parity,
  isolation,
  unchecked('health'),
  quiet,
  unchecked('coverage'),
  unchecked('bypass'),
  unchecked('rollback'),
  unchecked('approval'),
];

export interface Checklist {
  ready: boolean;
  criteria: ({ id: string } & Finding)[];
}

export async function ledgerOf(
  events: AsyncIterable<LogEvent> | Iterable<LogEvent>,
  subject: Subject,
): Promise<Ledger> {
  const ledger = emptyLedger();
  for await (const event of events) observe(ledger, event, subject);
  return ledger;
}

/** A pure function of events, configuration and a clock, so that anyone can recompute a decision. */
export function checklistOf(given: Case): Checklist {
  const findings = criteria.map(({ id, judge }) => ({ id, ...judge(given) }));
  return { ready: findings.every(({ status }) => status === 'pass'), criteria: findings };
}
