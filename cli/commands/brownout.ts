import { z } from 'zod';
import { duration } from '../../core/clock.ts';
import { moment } from '../../core/words.ts';
import { Brownouts } from '../../legacy-shims/brownouts.ts';
import { legacyEntry } from '../config.ts';
import { openGate } from '../gate.ts';
import type { Invocation, Report } from '../invocation.ts';
import { parseOptions } from '../options.ts';
import { openRuntime } from '../runtime.ts';
import { printable, table } from '../table.ts';

interface Flags {
  for?: string;
  at?: string[];
  replacement?: string;
  end?: boolean;
}

const time = z.union(
  [z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 })],
  'must be a time with its zone, such as 2027-04-01T09:00Z',
);

const announcement = z
  .object({
    for: z.string('is required, such as 30m').pipe(duration),
    at: z.array(time.transform(Date.parse)).default(() => [Date.now()]),
    replacement: z.string('is required: it is what callers are told to use').trim().min(1, 'must not be empty'),
  })
  .refine((flags) => flags.at.every((from) => from + flags.for > Date.now()), {
    path: ['at'],
    error: 'is already over',
  });

export async function brownout(invocation: Invocation<Flags>): Promise<Report> {
  const { options } = invocation;
  const [shim = ''] = invocation.args;
  const runtime = await openRuntime(invocation);
  legacyEntry(runtime.config, shim);
  const brownouts = new Brownouts(runtime.state, runtime.log);
  if (options.end) {
    await brownouts.end(shim);
    return { json: { shim, windows: [] }, text: `${shim} answers again.` };
  }
  if (options.for ?? options.at ?? options.replacement) {
    const { at, for: length, replacement } = parseOptions(announcement, options);
    await brownouts.announce(shim, { windows: at.map((from) => ({ from, until: from + length })), replacement });
  }

  const { windows = [], replacement } = brownouts.of(shim) ?? {};
  const callers = await openGate(runtime, shim).review(({ ledger }) =>
    [...ledger.usage.callers].flatMap(([caller, { refusedAt }]) =>
      refusedAt ? { caller, at: new Date(refusedAt).toISOString() } : [],
    ),
  );
  const lines = [
    ...windows.map(({ from, until }) =>
      printable(`${shim} refuses calls from ${moment(from)} to ${moment(until)}. Use ${replacement} instead.`),
    ),
    ...(windows.length === 0 ? [`No brownout of ${shim} is announced.`] : []),
    ...(callers.length > 0
      ? [table([['TURNED AWAY', 'LAST'], ...callers.map(({ caller, at }) => [caller, moment(Date.parse(at))])])]
      : []),
  ];
  const written = windows.map(({ from, until }) => ({
    from: new Date(from).toISOString(),
    until: new Date(until).toISOString(),
  }));
  return { json: { shim, windows: written, replacement, callers }, text: lines.join('\n') };
}
