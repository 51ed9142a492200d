import { isUseOf } from '../../parity/usage.ts';
import type { LogEvent } from '../../streams/events.ts';
import type { Subject } from '../subject.ts';
import { type Comparisons, emptyComparisons, observeVerdict } from './comparisons.ts';
import { emptySeparation, observeIsolation, type Separation } from './separation.ts';
import { emptyUsage, observeUse, type Usage } from './usage.ts';
import { emptyWatch, observeWatch, type Watch } from './watch.ts';

/** What the criteria need to know of a log, added up one event at a time. It knows no clock and no threshold. */
export interface Ledger {
  watch: Watch;
  usage: Usage;
  comparisons: Comparisons;
  separation: Separation;
}

export function emptyLedger(): Ledger {
  return { watch: emptyWatch(), usage: emptyUsage(), comparisons: emptyComparisons(), separation: emptySeparation() };
}

export function observe(ledger: Ledger, event: LogEvent, subject: Subject): void {
  const { shim } = subject.stamp;
  const at = Date.parse(event.at);
  if (!observeWatch(ledger.watch, event, at, shim)) return;
  if (event.type === 'verdict' && event.shim === shim) observeVerdict(ledger.comparisons, event, at, subject.stamp);
  else if (event.type === 'isolation') observeIsolation(ledger.separation, event, at, subject);
  else if (isUseOf(shim, event)) observeUse(ledger.usage, event, at, subject);
}
