import { z } from 'zod';
import { duration } from '../../core/clock.ts';
import { CutoverError } from '../../core/errors.ts';
import { plainName } from '../../core/names.ts';
import { counted } from '../../core/words.ts';
import { openMismatches } from '../../decommission/open-mismatches.ts';
import type { Mismatch } from '../../parity/mismatches.ts';
import { draftRule, lossWaivers } from '../../parity/waivers/draft.ts';
import { waiversIn, waiversText, writeWaivers } from '../../parity/waivers/file.ts';
import { waivedAsRecorded } from '../../parity/waivers/recorded.ts';
import { expiry, timeZone, type WrittenWaiver, words } from '../../parity/waivers/waiver.ts';
import { openGate } from '../gate.ts';
import type { Invocation, Report } from '../invocation.ts';
import { parseOptions } from '../options.ts';
import { openRuntime, type Runtime } from '../runtime.ts';
import { stampOf, waiverSource } from '../shims.ts';
import { unused } from '../unused-name.ts';

interface Flags {
  preset?: boolean;
  apply?: boolean;
  write?: boolean;
}

const inFuture = duration.transform((length) => `${new Date(Date.now() + length).toISOString().slice(0, 19)}Z`);
const terms = z.object({
  owner: words,
  expires: z
    .union([expiry, inFuture], 'must be a date such as 2027-04-01, or a length of time such as 90d')
    .refine((date) => Date.parse(date) > Date.now(), 'must be in the future'),
});
const draftOptions = terms.extend({ reason: words, name: plainName.optional(), exact: z.boolean().default(false) });
const presetOptions = terms.extend({ timeZone: timeZone.optional() });

export async function waive(invocation: Invocation<Flags>): Promise<Report> {
  const { options, stderr } = invocation;
  const [name = '', id] = invocation.args;
  if ([id, options.preset, options.apply].filter(Boolean).length !== 1) {
    const hint = `\`cutover parity mismatches ${name}\` shows the ids.`;
    throw new CutoverError('invalid_arguments', 'Give one of: the id of a mismatch, --preset, --apply.', hint);
  }
  const runtime = await openRuntime(invocation);
  const source = waiverSource(runtime.config, name);
  // A file that is wrong is reported, not written to.
  const taken = waiversIn(source).map((waiver) => waiver.name);
  const waivers = id
    ? [await drafted(runtime, name, id, options, taken)]
    : options.preset
      ? readyMade(runtime, name, options)
      : [];
  const yaml = waivers.length > 0 ? [waiversText(name, waivers).trimEnd()] : [];
  if (id && !options.write) {
    stderr.write(`This is a draft. Add --write to put it in ${source.path}.\n`);
    return { json: { waivers, written: false }, text: yaml.join('') };
  }

  if (waivers.length > 0) writeWaivers(source.path, name, waivers);
  const { closed, open } = await closeAsRecorded(runtime, name);
  const lines = [
    ...(waivers.length > 0 ? [`Written to ${source.path}.`] : []),
    `${counted(closed, 'call')} waived as recorded, and ${open} still open.`,
    `Evidence counts only under the present rules: run \`cutover parity replay ${name}\`.`,
  ];
  return {
    json: { waivers, written: waivers.length > 0, closed, open },
    text: [...yaml, lines.join(' ')].join('\n\n'),
  };
}

async function drafted(
  runtime: Runtime,
  shim: string,
  id: string,
  flags: Flags,
  taken: string[],
): Promise<WrittenWaiver> {
  const { name: given, owner, reason, expires, exact } = parseOptions(draftOptions, flags);
  const group = (await openMismatches(openGate(runtime, shim), runtime.state)).find((one) => one.id === id);
  if (!group) {
    const hint = `\`cutover parity mismatches ${shim}\` shows the open ones.`;
    throw new CutoverError('not_found', `No open mismatch of ${shim} has the id "${id}".`, hint);
  }
  if (given && taken.includes(given))
    throw new CutoverError('conflict', `${shim} already has a waiver named ${given}.`, 'Choose another --name.');
  const rule = draftRule(group, exact);
  const name = given ?? unused(`${rule.calls?.has ?? group.reason}-${id}`, new Set(taken));
  return { name, owner, reason, expires, ...rule };
}

function readyMade({ config }: Runtime, shim: string, flags: Flags): WrittenWaiver[] {
  const source = waiverSource(config, shim);
  const { losses = [] } = source;
  const [accepted] = waiversIn(source).flatMap(({ cells }) => (cells && 'loss' in cells ? cells.timeZone : []));
  const usual = accepted ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  const { timeZone = usual, ...given } = parseOptions(presetOptions, flags);
  if (losses.length > 0) return lossWaivers(losses, { ...given, timeZone });
  const hint = `Draft a waiver from a mismatch instead: \`cutover parity mismatches ${shim}\` shows them.`;
  throw new CutoverError('not_found', `The preset of ${shim} has no ready-made waivers.`, hint);
}

async function closeAsRecorded(runtime: Runtime, name: string): Promise<{ closed: number; open: number }> {
  const waivers = waiversIn(waiverSource(runtime.config, name));
  const stamp = stampOf(runtime.config, name, waivers);
  const openNow = async (): Promise<Mismatch[]> =>
    (await openMismatches(openGate(runtime, name), runtime.state)).flatMap(({ members }) => members);
  const before = await openNow();
  const events = before.flatMap((mismatch) => waivedAsRecorded(mismatch, waivers, stamp, Date.now()) ?? []);
  await Promise.all(events.map((event) => runtime.log.append(event)));
  const open = events.length > 0 ? (await openNow()).length : before.length;
  return { closed: Math.max(0, before.length - open), open };
}
