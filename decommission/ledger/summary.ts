import { parse, stringify } from 'devalue';
import { CutoverError } from '../../core/errors.ts';
import type { BodyOf, LogEvent } from '../../streams/events.ts';
import { lostEvents, reachesFurther, seenEvents } from './continuity.ts';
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

function restore({ format, ledger }: Summary): Ledger {
  if (format === LEDGER_FORMAT) return parse(ledger);
  const message = `The log holds a summary of format ${format}, and this release reads format ${LEDGER_FORMAT}.`;
  throw new CutoverError('invalid_file', message, 'Upgrade Cutover.');
}

type Read = () => AsyncIterable<LogEvent> | Iterable<LogEvent>;

export async function ledgerOf(shim: string, read: Read): Promise<Ledger> {
  return (await ledgersOf([shim], read))[0] as Ledger;
}

/**
 * Adds up a log. Where events have expired, it starts from the fullest summary instead, and calls `read` again.
 * That need not be the last: a replica that was cut off ships its summary late.
 */
export async function ledgersOf(shims: readonly string[], read: Read): Promise<Ledger[]> {
  const plain = shims.map(emptyLedger);
  const fullest = new Map<string, Ledger>();
  for await (const event of read()) {
    for (const ledger of plain) observe(ledger, event);
    if (event.type !== 'summary' || !(event.of === NO_SHIM || shims.includes(event.of))) continue;
    const [known, next] = [fullest.get(event.of), restore(event)];
    if (!known || seenEvents(next.continuity) >= seenEvents(known.continuity)) fullest.set(event.of, next);
  }
  const ledgers = plain.map((ledger) => summaryFor(ledger, fullest) ?? ledger);
  // The second reading may go further than the first, so all ledgers take it, and end at the same event.
  if (ledgers.some((ledger) => !plain.includes(ledger)))
    for await (const event of read()) for (const ledger of ledgers) observe(ledger, event);
  return ledgers;
}

/** Whether this is a summary that may have events which the ledger lacks, as they expired before it read them. */
export function mayComplete(event: LogEvent, ledger: Ledger): boolean {
  if (event.type !== 'summary' || (event.of !== NO_SHIM && event.of !== ledger.shim)) return false;
  return mayKnowMore(restore(event), ledger);
}

function mayKnowMore(summary: Ledger, { shim, continuity }: Ledger): boolean {
  if (summary.shim !== shim && summary.shims.has(shim)) return false;
  // A machine whose last events have expired leaves no gap.
  return lostEvents(continuity) > 0 || reachesFurther(summary.continuity, continuity);
}

/** The summary to start from, if the events alone lack something. */
function summaryFor(ledger: Ledger, summaries: ReadonlyMap<string, Ledger>): Ledger | undefined {
  const summary = summaries.get(ledger.shim) ?? summaries.get(NO_SHIM);
  return summary && mayKnowMore(summary, ledger) ? { ...structuredClone(summary), shim: ledger.shim } : undefined;
}
