import { parse, stringify } from 'devalue';
import { CutoverError } from '../../core/errors.ts';
import type { BodyOf, LogEvent } from '../../streams/events.ts';
import { knowsOtherStores, lostEvents, seenEvents } from './continuity.ts';
import { emptyLedger, type Ledger, observe } from './ledger.ts';

/**
 * Summaries outlive the events that they add up. So a change to what a ledger holds, or to how statements are
 * fingerprinted, raises this and converts the earlier format in `restore`.
 */
export const LEDGER_FORMAT = 1;

/** The ledger of this name holds only what all shims share. A shim that is newer than the summaries starts from it. */
export const NO_SHIM = '';

export type Summary = BodyOf<'summary'>;

export function summarise(ledger: Ledger): Summary {
  return { type: 'summary', of: ledger.shim, format: LEDGER_FORMAT, ledger: stringify(ledger) };
}

export function restore({ format, ledger }: Summary): Ledger {
  if (format === LEDGER_FORMAT) return parse(ledger);
  const message = `The log holds a summary of format ${format}, and this release reads format ${LEDGER_FORMAT}.`;
  throw new CutoverError('invalid_file', message, 'Upgrade Cutover.');
}

/**
 * Adds up a log. Where events have expired, it starts from the fullest summary instead, and calls `read` again.
 * That need not be the last: a replica that was cut off ships its summary late.
 */
export async function ledgerOf(
  shim: string,
  read: () => AsyncIterable<LogEvent> | Iterable<LogEvent>,
): Promise<Ledger> {
  const plain = emptyLedger(shim);
  const fullest = new Map<string, Ledger>();
  for await (const event of read()) {
    observe(plain, event);
    if (event.type !== 'summary' || ![shim, NO_SHIM].includes(event.of)) continue;
    const [known, next] = [fullest.get(event.of), restore(event)];
    if (!known || seenEvents(next.continuity) >= seenEvents(known.continuity)) fullest.set(event.of, next);
  }
  const ledger = fullest.get(shim) ?? fullest.get(NO_SHIM);
  if (!ledger || (ledger.shim !== shim && ledger.shims.has(shim))) return plain;
  // A machine whose events have all expired leaves no gap.
  if (lostEvents(plain.continuity) === 0 && !knowsOtherStores(ledger.continuity, plain.continuity)) return plain;
  ledger.shim = shim;
  for await (const event of read()) observe(ledger, event);
  return ledger;
}
