import { isUseOf } from '../../parity/usage.ts';
import { type EventOf, isDisputed, type LogEvent } from '../../streams/events.ts';
import { emptyVerdicts, observeVerdict, type Verdicts } from './comparisons.ts';
import { type Continuity, emptyContinuity, observeContinuity } from './continuity.ts';
import { type Decisions, emptyDecisions, observeDecision, observeRehearsal } from './decisions.ts';
import { type Disputes, emptyDisputes, observeDispute } from './disputes.ts';
import { observeIsolation } from './separation.ts';
import { emptyTraffic, observeTraffic, type Traffic } from './traffic.ts';
import { emptyUsage, observeUse, type Usage } from './usage.ts';
import { emptyWatch, observeWatch, type Watch } from './watch.ts';

/**
 * What the criteria need to know of a log about one shim, added up one event at a time. It knows no build,
 * configuration, clock or threshold, so it stays good when they change.
 */
export interface Ledger {
  shim: string;
  /** Every shim that an event has named. */
  shims: Set<string>;
  continuity: Continuity;
  watch: Watch;
  usage: Usage;
  traffic: Traffic;
  verdicts: Verdicts;
  disputes: Disputes;
  isolationRuns: EventOf<'isolation'>[];
  decisions: Decisions;
  /** How many events have spoken against retiring. One more voids every approval. */
  failures: number;
}

export function emptyLedger(shim: string): Ledger {
  return {
    shim,
    shims: new Set(),
    continuity: emptyContinuity(),
    watch: emptyWatch(),
    usage: emptyUsage(),
    traffic: emptyTraffic(),
    verdicts: emptyVerdicts(),
    disputes: emptyDisputes(),
    isolationRuns: [],
    decisions: emptyDecisions(),
    failures: 0,
  };
}

/** An event that the ledger already has changes nothing. */
export function observe(ledger: Ledger, event: LogEvent): void {
  const { shim } = ledger;
  const at = Date.parse(event.at);
  if (!observeContinuity(ledger.continuity, event, at, shim)) return;
  observeWatch(ledger.watch, event, at, shim);
  if (speaksAgainst(event, shim)) ledger.failures++;
  if (event.type === 'heartbeat') for (const name of event.watching) ledger.shims.add(name);
  if ('shim' in event) ledger.shims.add(event.shim);
  if ('shim' in event && event.shim !== shim) return;

  switch (event.type) {
    case 'call':
      if (isUseOf(shim, event)) observeCall(ledger, event, at);
      break;
    case 'verdict':
      observeDispute(ledger.disputes, event, at);
      observeVerdict(ledger.verdicts, event, at, ledger.usage.tools.get(event.tool));
      break;
    case 'isolation':
      observeIsolation(ledger.isolationRuns, event);
      break;
    case 'attestation':
    case 'approval':
    case 'mode':
      observeDecision(ledger.decisions, event, at);
  }
}

export function speaksAgainst(event: LogEvent, shim: string): boolean {
  if (event.type === 'verdict')
    return event.shim === shim && (isDisputed(event) || (event.plants?.survived.length ?? 0) > 0);
  if (event.type === 'isolation') return event.pairs.some(({ status }) => status === 'failed');
  return isUseOf(shim, event) && event.side === 'legacy';
}

function observeCall(ledger: Ledger, call: EventOf<'call'>, at: number): void {
  // Clocks differ. Time that was watched before a call reached the log cannot count as quiet after it.
  observeUse(ledger.usage, call, Math.max(at, ledger.watch.until));
  observeTraffic(ledger.traffic, call, at);
  observeRehearsal(ledger.decisions, call, at);
}
