import type { EventOf, LogEvent } from '../../streams/events.ts';
import { type Item, leftOut } from '../replay.ts';
import { callDigest } from '../shape.ts';
import { isDirectUseOf, isUseOf, legacyAnswered } from '../usage.ts';
import type { Translation } from './translation.ts';

export interface Selection {
  /** In milliseconds since the epoch. */
  since?: number;
  /** The start of a call's digest. That call is replayed once, however often it was made. */
  call?: string;
}

export interface LoggedShim {
  name: string;
  target: { product: string; instance: string };
  /** The arguments that name the product and the instance. */
  pins: readonly string[];
  translation: Translation;
}

/**
 * The calls that real callers made to a shim, and to the unified server for its product and instance.
 * If the log has been trimmed, `expired` gives the calls that went.
 */
export async function* loggedCalls(
  events: AsyncIterable<LogEvent>,
  shim: LoggedShim,
  { since = 0, call }: Selection,
  expired: () => Promise<Iterable<Item>>,
): AsyncIterable<Item> {
  async function* all(): AsyncIterable<Item> {
    let isTrimmed = false;
    for await (const event of events) {
      isTrimmed ||= event.type === 'summary';
      const item = event.type === 'call' && Date.parse(event.at) >= since && itemOf(event, shim);
      if (item) yield item;
    }
    if (isTrimmed) yield* await expired();
  }
  if (call === undefined) return yield* all();
  for await (const item of all()) if (callDigest(item.call).startsWith(call)) return yield item;
}

function itemOf(event: EventOf<'call'>, { name, target, pins, translation }: LoggedShim): Item | undefined {
  const { tool, redacted, arguments: given, outcome, code } = event;
  if (!isDirectUseOf(target, event)) {
    return isUseOf(name, event)
      ? { from: 'shim', call: { tool, arguments: given, redacted }, answered: legacyAnswered(event) }
      : undefined;
  }
  const free = Object.fromEntries(Object.entries(given).filter(([argument]) => !pins.includes(argument)));
  const call = { tool, arguments: free, redacted };
  // Its caller never relied on legacy, so our refusing it again would break nobody.
  if (outcome !== 'ok')
    return { from: 'unified', call, settled: leftOut(call, 'not_answered', `Its caller got ${code}.`) };
  return { from: 'unified', ...translation.of(call) };
}
