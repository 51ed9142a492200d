import { moment } from '../core/words.ts';
import type { Judged } from '../decommission/checklist.ts';
import type { Dossier } from '../decommission/dossier.ts';
import { Blocked } from '../decommission/gate.ts';
import type { Report } from './invocation.ts';
import { table } from './table.ts';

/** Criteria under a line that sums them up. */
export function criteriaReport(summary: string, criteria: readonly Judged[], json: object, holds: boolean): Report {
  const lines = table(criteria.map(({ id, status, detail }) => [status, id, detail]));
  const cases = criteria.map(({ id, status, detail }) => ({ title: id, status, detail }));
  return { json, holds, text: `${summary}\n${lines}`, suite: { title: 'Retirement checklist', cases } };
}

/** A step that the checklist blocks "does not hold". Any other failure stays one. */
export function blockedReport(error: unknown): Report {
  if (!(error instanceof Blocked)) throw error;
  return criteriaReport(
    `${error.message} ${error.hint}`,
    error.blocking,
    { ...error.toJSON(), criteria: error.blocking },
    false,
  );
}

export async function dossierMarkdown(dossier: Dossier): Promise<string> {
  const { markdownOf, plainMarkdown } = await import('./report-formats.ts');
  const { subject, decidedAt, criteria, evidence, moves } = dossier;
  const { shim, build, configuration } = subject.stamp;
  const summary = `${shim} was retired at ${moment(Date.parse(decidedAt))}, and ${subject.target} answers in its place.`;
  const { suite, ...report } = criteriaReport(summary, criteria, dossier, dossier.ready);
  const changes = moves.map(({ at, from, to, forced }) => {
    const override = forced === undefined ? '' : `, **forced**: ${plainMarkdown(forced)}`;
    return `- ${moment(Date.parse(at))}: ${from} to ${to}${override}`;
  });
  return [
    markdownOf({ ...report, suite: { title: `Retirement of ${shim}`, cases: suite?.cases ?? [] } }),
    `## Changes of mode\n\n${changes.join('\n')}`,
    `## Digests\n\n- Evidence: \`${evidence}\`\n- Build: \`${build}\`\n- Configuration: \`${configuration}\``,
    '`cutover decommission verify` computes this decision again, from the JSON beside this file and an exported log.\n',
  ].join('\n\n');
}
