import { ledgerOf } from '../decommission/checklist.ts';
import { openDisputes } from '../decommission/ledger/comparisons.ts';
import { Excerpts } from '../parity/excerpts.ts';
import { groupMismatches, type MismatchGroup } from '../parity/mismatches.ts';
import { eventsOf } from '../streams/event-log.ts';
import { type EventOf, isDisputed, type LogEvent } from '../streams/events.ts';
import { subjectOf } from './checklist.ts';
import type { Runtime } from './runtime.ts';

/** What the checklist holds open for a shim, grouped by cause. */
export async function openMismatches(runtime: Runtime, name: string): Promise<MismatchGroup[]> {
  const subject = await subjectOf(runtime, name);
  const latest = new Map<string, EventOf<'verdict'>>();
  async function* noting(): AsyncIterable<LogEvent> {
    for await (const event of eventsOf(runtime.log)) {
      if (event.type === 'verdict' && event.shim === name && isDisputed(event)) latest.set(event.call, event);
      yield event;
    }
  }
  const { comparisons } = await ledgerOf(noting(), subject);
  const open = new Set<unknown>(openDisputes(comparisons, subject.stamp));
  const excerpts = new Excerpts(runtime.state, name);
  return groupMismatches(
    [...latest.values()]
      .filter(({ call }) => open.has(comparisons.disputes.get(call)))
      .map((event) => ({ event, excerpt: excerpts.get(event.cause ?? '', event.call) })),
  );
}
