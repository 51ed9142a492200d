import { counted } from '../../core/words.ts';
import type { ToolUse } from '../ledger/tool-use.ts';
import { type Case, type Finding, unknown } from './criterion.ts';

type Standing = 'matched' | 'compared' | 'signed' | 'incomparable' | 'untried';

/** What became of a shape, or of a call that has none, within the time that a verdict counts. */
export function standingOf(
  shape: string,
  { ledger: { comparisons, verdicts, decisions }, settings, now }: Case,
): Standing {
  const isRecent = (at = Number.NEGATIVE_INFINITY): boolean => now - at < settings.parity.maxAge;
  const compared = comparisons.shapes.get(shape);
  if (isRecent(compared?.at)) return isRecent(compared?.evidenceAt) ? 'matched' : 'compared';
  const skipped = verdicts.incomparable.get(shape);
  if (!skipped || !isRecent(skipped.lastAt)) return 'untried';
  const signed = decisions.attestations.get('parity');
  return signed && skipped.firstAt <= signed.at ? 'signed' : 'incomparable';
}

/** Every shape must be compared. One that never can be, being redacted or faulty, needs an operator's word. */
export function judgeShapes(use: ToolUse, given: Case): { obstacles: Finding[]; note: string } {
  const standings = [...use.shapes].map(([shape, sql]) => ({ sql, standing: standingOf(shape, given) }));
  const of = (wanted: Standing): string[] => standings.flatMap(({ sql, standing }) => (standing === wanted ? sql : []));
  const obstacle = (statements: string[], lack: string, todo: string): Finding[] =>
    statements.length > 0
      ? [unknown(`${counted(statements.length, 'query shape')} ${lack}, such as \`${statements[0]}\`: ${todo}.`)]
      : [];
  const signOff = `review what \`parity replay\` skips, then run \`decommission attest ${given.subject.stamp.shim} parity\``;
  const signed = of('signed').length;
  const operator = given.ledger.decisions.attestations.get('parity')?.operator;
  const [doubtful, ...more] = of('compared');
  const notes = [
    signed > 0 && `\`${operator}\` signed off ${counted(signed, 'query shape')} that cannot be replayed`,
    doubtful && `${counted(more.length + 1, 'query shape')} gave no evidence when compared, such as \`${doubtful}\``,
  ].filter(Boolean);
  return {
    obstacles: [
      ...obstacle(of('untried'), 'must be compared', 'run `parity replay`'),
      ...obstacle(of('incomparable'), 'cannot be replayed', signOff),
    ],
    note: notes.length > 0 ? ` (${notes.join('; ')})` : '',
  };
}
