import { counted, listed } from '../../core/words.ts';
import { openDisputes, verdictsSince } from '../ledger/comparisons.ts';
import type { ToolUse } from '../ledger/usage.ts';
import { type Case, type Criterion, combined, type Finding, fail, unknown } from './criterion.ts';
import { sampleOf } from './sample.ts';

export const parity: Criterion = {
  id: 'parity',
  judge(given) {
    const { ledger, subject } = given;
    const used = [...ledger.usage.tools].filter(([tool]) => subject.offered.tools.has(tool));
    const samples = used.map(([tool, use]) => judgeTool(tool, use, given));
    const obstacles = [
      ...disputes(given),
      ...samples.flatMap((sample) => sample.obstacles),
      ...inconclusive(given),
      ...plants(given),
    ];
    if (used.length === 0) obstacles.push(unknown('No call has been compared. Route the shim to `shadow`.'));
    return combined(
      obstacles,
      `No mismatch is open, and all ${counted(ledger.comparisons.plants.planted, 'planted change')} were caught. Distinct matching calls: ${samples.map(({ summary }) => summary).join(', ')}.`,
    );
  },
};

function disputes({ ledger, subject, now }: Case): Finding[] {
  const open = openDisputes(ledger.comparisons, subject, now);
  const mismatches = open.filter(({ event }) => event.verdict === 'mismatch').length;
  const refused = open.length - mismatches;
  const see = `\`parity mismatches ${subject.stamp.shim}\` shows why`;
  return [
    ...(mismatches > 0 ? [fail(`${counted(mismatches, 'mismatch is', 'mismatches are')} open: ${see}.`)] : []),
    ...(refused > 0
      ? [fail(`${counted(refused, 'call')} that legacy took would be refused in \`unified\`: ${see}.`)]
      : []),
  ];
}

function plants({ ledger: { comparisons } }: Case): Finding[] {
  const { planted, survived } = comparisons.plants;
  if (survived > 0)
    return [fail(`${survived} of ${counted(planted, 'planted change')} passed as evidence. Narrow the waivers.`)];
  return planted === 0 && comparisons.real.size > 0
    ? [unknown('No change was planted to test the comparison: run `parity replay`.')]
    : [];
}

function judgeTool(tool: string, use: ToolUse, given: Case): { obstacles: Finding[]; summary: string } {
  const { ledger, subject, settings, now } = given;
  if (!subject.offered.tools.get(tool)?.annotations?.readOnlyHint) {
    const signed = ledger.decisions.attestations.get(`tool:${tool}`);
    const todo = `An operator must sign it off: \`decommission attest ${subject.stamp.shim} tool:${tool}\`.`;
    const obstacles = signed ? [] : [unknown(`\`${tool}\` writes, so it cannot be compared. ${todo}`)];
    return { obstacles, summary: `none of \`${tool}\`, which writes and \`${signed?.operator}\` signed off` };
  }
  const { real, generated, missing } = sampleOf(tool, use, given);
  const obstacles: Finding[] = [];
  if (missing > 0) obstacles.push(unknown(`${counted(missing, 'more distinct call')} of \`${tool}\` must match.`));
  else if (real.size === 0)
    obstacles.push(unknown(`No real call of \`${tool}\` has matched. Generated ones only top up.`));

  const uncompared = [...use.shapes].filter(
    ([shape]) => now - (ledger.comparisons.shapes.get(shape) ?? 0) >= settings.parity.maxAge,
  );
  if (uncompared.length > 0) {
    const example = listed(uncompared.slice(0, 1).map(([, sql]) => `\`${sql}\``));
    obstacles.push(
      unknown(
        `${counted(uncompared.length, 'query shape')} must be compared, such as ${example}: run \`parity replay\`.`,
      ),
    );
  }
  return {
    obstacles,
    summary: `${real.size} of \`${tool}\`${generated.size > 0 ? ` and ${generated.size} generated` : ''}`,
  };
}

function inconclusive({ ledger, settings, now }: Case): Finding[] {
  const { maxAge, maxInconclusive } = settings.parity;
  const [doubtful = 0, ...decided] = (['inconclusive', 'match', 'waived', 'mismatch'] as const).map((verdict) =>
    verdictsSince(ledger.comparisons, now - maxAge, verdict),
  );
  const total = decided.reduce((sum, count) => sum + count, doubtful);
  if (doubtful <= total * maxInconclusive) return [];
  const limit = Number((maxInconclusive * 100).toFixed(2));
  return [
    fail(`${doubtful} of ${total} comparisons are inconclusive, over ${limit}%. Replay while the data is still.`),
  ];
}
