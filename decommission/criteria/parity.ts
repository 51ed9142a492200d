import { counted, listed } from '../../core/words.ts';
import { openDisputes, verdictsSince } from '../ledger/comparisons.ts';
import type { ToolUse } from '../ledger/usage.ts';
import { type Case, type Criterion, combined, type Finding, fail, unknown } from './criterion.ts';

export const parity: Criterion = {
  id: 'parity',
  judge(given) {
    const { ledger, subject } = given;
    const used = [...ledger.usage.tools].filter(([tool]) => subject.offered.tools.has(tool));
    const samples = used.map(([tool, use]) => sampleOf(tool, use, given));
    const obstacles = [...disputes(given), ...samples.flatMap((sample) => sample.obstacles), ...inconclusive(given)];
    if (used.length === 0) obstacles.push(unknown('No call has been compared. Route the shim to `shadow`.'));
    return combined(
      obstacles,
      `No mismatch is open. Distinct matching calls: ${samples.map(({ summary }) => summary).join(', ')}.`,
    );
  },
};

function disputes({ ledger, subject }: Case): Finding[] {
  const open = openDisputes(ledger.comparisons, subject.stamp);
  const mismatches = open.filter(({ verdict }) => verdict === 'mismatch').length;
  const refused = open.length - mismatches;
  return [
    ...(mismatches > 0
      ? [fail(`${counted(mismatches, 'mismatch is', 'mismatches are')} open: fix or waive, then replay.`)]
      : []),
    ...(refused > 0 ? [fail(`${counted(refused, 'call')} that legacy took would be refused in \`unified\`.`)] : []),
  ];
}

function sampleOf(
  tool: string,
  use: ToolUse,
  { ledger, subject, settings, now }: Case,
): { obstacles: Finding[]; summary: string } {
  if (!subject.offered.tools.get(tool)?.annotations?.readOnlyHint) {
    return { obstacles: [unknown(`\`${tool}\` writes, so it cannot be compared.`)], summary: '' };
  }
  const { comparisons } = ledger;
  const isFresh = (at: number | undefined): boolean => at !== undefined && now - at < settings.parity.maxAge;
  const freshIn = (byTool: typeof comparisons.real): Set<string> =>
    new Set([...(byTool.get(tool) ?? [])].flatMap(([call, at]) => (isFresh(at) ? call : [])));
  const real = freshIn(comparisons.real);
  const generated = [...freshIn(comparisons.generated)].filter((call) => !real.has(call)).length;

  const obstacles: Finding[] = [];
  const missing = (use.takesSql ? settings.parity.sqlCalls : settings.parity.otherCalls) - real.size - generated;
  const everyInput = !use.takesSql && use.inputs.size > 0 && [...use.inputs].every((call) => real.has(call));
  if (missing > 0 && !everyInput)
    obstacles.push(unknown(`${counted(missing, 'more distinct call')} of \`${tool}\` must match.`));
  else if (real.size === 0)
    obstacles.push(unknown(`No real call of \`${tool}\` has matched. Generated ones only top up.`));

  const uncompared = [...use.shapes].filter(([shape]) => !isFresh(comparisons.shapes.get(shape)));
  if (uncompared.length > 0) {
    const example = listed(uncompared.slice(0, 1).map(([, sql]) => `\`${sql}\``));
    obstacles.push(
      unknown(
        `${counted(uncompared.length, 'query shape')} must be compared, such as ${example}: run \`parity replay\`.`,
      ),
    );
  }
  return { obstacles, summary: `${real.size} of \`${tool}\`${generated > 0 ? ` and ${generated} generated` : ''}` };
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
