import { isUseOf } from '../../parity/usage.ts';
import type { EventOf, LogEvent } from '../../streams/events.ts';
import type { Subject } from '../subject.ts';
import { type Comparisons, emptyComparisons, isCurrent, isFailure, observeVerdict } from './comparisons.ts';
import { type Continuity, emptyContinuity, observeContinuity } from './continuity.ts';
import { type Decisions, emptyDecisions, observeDecision, observeRehearsal } from './decisions.ts';
import { emptySeparation, observeIsolation, type Separation } from './separation.ts';
import { observeTiming, type Timings } from './timings.ts';
import { emptyTraffic, observeTraffic, type Traffic } from './traffic.ts';
import { emptyUsage, observeUse, type Usage } from './usage.ts';
import { emptyWatch, observeWatch, type Watch } from './watch.ts';

/** What the criteria need to know of a log, added up one event at a time. It knows no clock and no threshold. */
export interface Ledger {
  continuity: Continuity;
  watch: Watch;
  usage: Usage;
  traffic: Traffic;
  comparisons: Comparisons;
  timings: Timings;
  separation: Separation;
  decisions: Decisions;
  /** How many events have spoken against retiring. One more voids every approval. */
  failures: number;
}

export function emptyLedger(): Ledger {
  return {
    continuity: emptyContinuity(),
    watch: emptyWatch(),
    usage: emptyUsage(),
    traffic: emptyTraffic(),
    comparisons: emptyComparisons(),
    timings: [],
    separation: emptySeparation(),
    decisions: emptyDecisions(),
    failures: 0,
  };
}

export function observe(ledger: Ledger, event: LogEvent, subject: Subject): void {
  const { shim } = subject.stamp;
  const at = Date.parse(event.at);
  if (!observeContinuity(ledger.continuity, event, at, shim)) return;
  observeWatch(ledger.watch, event, at, shim);
  if (speaksAgainst(event, shim)) ledger.failures++;
  if ('shim' in event && event.shim !== shim) return;

  switch (event.type) {
    case 'call':
      if (isUseOf(shim, event)) observeCall(ledger, event, at, subject);
      break;
    case 'verdict':
      observeVerdict(ledger.comparisons, event, at, subject.stamp, ledger.usage.tools.get(event.tool));
      if (isCurrent(event, subject.stamp)) observeTiming(ledger.timings, event, at);
      break;
    case 'isolation':
      observeIsolation(ledger.separation, event, at, subject);
      break;
    case 'attestation':
    case 'approval':
    case 'mode':
      observeDecision(ledger.decisions, event, at);
  }
}

export function speaksAgainst(event: LogEvent, shim: string): boolean {
  if (event.type === 'verdict') return event.shim === shim && isFailure(event);
  if (event.type === 'isolation') return event.pairs.some(({ status }) => status === 'failed');
  return isUseOf(shim, event) && event.side === 'legacy';
}

export async function ledgerOf(
  events: AsyncIterable<LogEvent> | Iterable<LogEvent>,
  subject: Subject,
): Promise<Ledger> {
  const ledger = emptyLedger();
  for await (const event of events) observe(ledger, event, subject);
  return ledger;
}

function observeCall(ledger: Ledger, call: EventOf<'call'>, at: number, subject: Subject): void {
  // Clocks differ. Time that was watched before a call reached the log cannot count as quiet after it.
  observeUse(ledger.usage, call, Math.max(at, ledger.watch.until), subject);
  observeTraffic(ledger.traffic, call, at);
  observeRehearsal(ledger.decisions, call, at);
}
