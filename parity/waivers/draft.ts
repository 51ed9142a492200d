import { REDACTED } from '../../core/secrets.ts';
import type { Excerpt } from '../excerpts.ts';
import type { Loss } from '../loss.ts';
import { type Mismatch, type MismatchGroup, VARYING_WORDS } from '../mismatches.ts';
import { endingOf } from './recorded.ts';
import type { SqlTrait } from './sql-traits.ts';
import { differenceKinds, type WrittenWaiver } from './waiver.ts';

/** Traits that a server may well refuse as such. Most queries have one of the others by chance. */
const TELLING: readonly SqlTrait[] = ['offset', 'explain', 'show', 'with', 'window', 'parameters'];

export type Rule = Pick<WrittenWaiver, 'calls' | 'legacy' | 'candidate' | 'difference' | 'cells'>;

/** The narrowest rule that covers a group's cause. With `exact` it covers only its calls, and needs no excerpt. */
export function draftRule({ tool, reason, members }: MismatchGroup, exact: boolean): Rule {
  const { event } = members[0];
  const excerpts = exact ? [] : members.flatMap(({ excerpt }) => excerpt ?? []);
  const byCall = { tool, call: distinct(members.map((member) => member.event.call)) };
  const shapes = members.flatMap((member) => member.event.shape ?? []);
  const byShape = exact || shapes.length < members.length ? byCall : { tool, shape: distinct(shapes) };

  if (event.refusal) {
    const calls = event.refusal === 'unknown_tool' && !exact ? { tool } : byShape;
    return { calls, legacy: event.verdict === 'mismatch' ? 'rows' : undefined, candidate: { refusal: event.refusal } };
  }
  if (reason === 'candidate_failed') {
    const error = sharedError(excerpts, 'candidate');
    return { calls: error ? byShape : byCall, legacy: 'rows', candidate: error ? { error } : 'error' };
  }
  if (reason === 'legacy_failed') {
    const error = sharedError(excerpts, 'legacy');
    if (!error) return { calls: byCall, legacy: 'error', candidate: 'rows' };
    const has = TELLING.find(
      (trait) => excerpts.filter(({ traits }) => traits.includes(trait)).length * 2 >= excerpts.length,
    );
    return { calls: has ? { tool, has } : byShape, legacy: { error }, candidate: 'rows' };
  }
  const cells = reason === 'values' ? differingCells(excerpts) : undefined;
  if (cells) return { calls: byShape, cells };
  return { calls: byCall, legacy: 'rows', candidate: 'rows', difference: kindsIn(members) };
}

/** A preset's ready-made waivers. */
export function lossWaivers(
  losses: readonly Loss[],
  { owner, expires, timeZone }: { owner: string; expires: string; timeZone: string },
): WrittenWaiver[] {
  return losses.map(({ name, reason }) => ({ name, owner, reason, expires, cells: { loss: name, timeZone } }));
}

function distinct<Item>(items: Item[]): Item[] {
  return [...new Set(items)];
}

function kindsIn(members: Mismatch[]): Rule['difference'] {
  const found = new Set(members.flatMap((member) => endingOf(member).kinds));
  return differenceKinds.filter((kind) => found.has(kind));
}

/** The whole message where every call got the same, and else its longest part that all have. */
function sharedError(excerpts: Excerpt[], side: 'legacy' | 'candidate'): string | undefined {
  const texts = excerpts.flatMap((excerpt) => (excerpt[side]?.kind === 'error' ? excerpt[side].text : []));
  const wholes = (texts[0] ?? '').replace(/…$/, '').split(REDACTED);
  return [...wholes, ...wholes.flatMap((whole) => whole.split(VARYING_WORDS))]
    .map((part) => part.trim())
    .sort((one, other) => other.length - one.length)
    .find((part) => part && texts.every((text) => text.includes(part)));
}

/** Nothing where whole rows differ, or where no call can be replayed to see that all else matches. */
function differingCells(excerpts: Excerpt[]): Rule['cells'] {
  const differences = excerpts.flatMap((excerpt) => excerpt.differences);
  const columns = distinct(differences.flatMap((difference) => difference.columns ?? []));
  const othersAgree = ({ legacy }: Excerpt): boolean =>
    legacy?.kind === 'rows' && legacy.columns.some((name) => !columns.includes(name));
  if (excerpts.every(({ redacted }) => redacted)) return undefined;
  if (differences.length === 0 || differences.some((difference) => !difference.columns?.length)) return undefined;

  const [pair, ...others] = distinct(differences.map(({ legacy, candidate }) => `[${legacy},${candidate}]`));
  // Only stand-ins such as null and "" are written out, since the file is no place for data.
  if (others.length === 0 && /^\[(?:(?:null|true|false|0|""|\[\]|\{\}),?){2}\]$/.test(pair ?? '')) {
    const [legacy, candidate] = JSON.parse(pair as string);
    return { columns, legacy, candidate };
  }
  return excerpts.every(othersAgree) ? { columns } : undefined;
}
