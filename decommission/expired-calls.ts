import type { Item } from '../parity/replay.ts';
import { callDigest } from '../parity/shape.ts';
import { isUseOf } from '../parity/usage.ts';
import type { LogEvent } from '../streams/events.ts';
import type { Bookkeeper } from './bookkeeper.ts';
import type { Ledger } from './ledger/ledger.ts';
import { allOf } from './ledger/samples.ts';
import { callOf } from './ledger/tool-use.ts';

/**
 * The calls that a shim's ledger remembers and the log no longer has. The checklist still asks for their shapes, and
 * holds their mismatches open. Neither times nor positions tell which they are: events are shipped late, and a move to
 * NATS numbers them anew.
 */
export async function expiredCalls(
  bookkeeper: Bookkeeper,
  shim: string,
  events: AsyncIterable<LogEvent>,
  since = 0,
): Promise<Iterable<Item>> {
  const calls = await bookkeeper.withLedger(shim, (ledger) => callsSince(ledger, since));
  for await (const event of events) if (isUseOf(shim, event)) calls.delete(callDigest(event));
  return calls.values();
}

function callsSince({ usage }: Ledger, since: number): Map<string, Item> {
  const calls = new Map<string, Item>();
  for (const [tool, samples] of usage.tools) {
    for (const [digest, sample] of allOf(samples)) {
      const { fates } = sample;
      const answered = fates.answered ? true : fates.unknown ? undefined : false;
      if (Object.values(fates).some(({ lastAt }) => lastAt >= since))
        calls.set(digest, { from: 'shim', call: callOf(tool, sample), answered });
    }
  }
  return calls;
}
