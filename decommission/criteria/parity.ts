import { counted, listed } from '../../core/words.ts';
import { fixedAtStart } from '../../parity/configuration.ts';
import { verdictsSince } from '../ledger/comparisons.ts';
import { runningNow } from '../ledger/continuity.ts';
import { isInForce, openDisputes } from '../ledger/disputes.ts';
import type { ToolUse } from '../ledger/tool-use.ts';
import { type Case, type Criterion, combined, type Finding, fail, unknown } from './criterion.ts';
import { sampleOf } from './sample.ts';
import { judgeShapes, standingOf } from './shapes.ts';

export const parity: Criterion = {
  id: 'parity',
  judge(given) {
    const { ledger, subject } = given;
    const used = [...ledger.tools].filter(([tool]) => subject.offered.tools.has(tool));
    const samples = used.map(([tool, use]) => judgeTool(tool, use, given));
    const obstacles = [
      ...disputes(given),
      ...samples.flatMap((sample) => sample.obstacles),
      ...inconclusive(given),
      ...plants(given),
      ...lapsedWaivers(given),
      ...staleServers(given),
    ];
    if (used.length === 0) obstacles.push(unknown('No call has been compared. Route the shim to `shadow`.'));
    return combined(
      obstacles,
      `No mismatch is open, and all ${counted(ledger.comparisons.plants.planted, 'planted change')} were caught. Distinct matching calls: ${samples.map(({ summary }) => summary).join(', ')}.`,
    );
  },
};

function disputes({ ledger, subject, now }: Case): Finding[] {
  const open = openDisputes(ledger.disputes, subject, now);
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

/** A difference that was waived from its first call was never a mismatch, so none opens when the waiver ends. */
function lapsedWaivers({ ledger, subject, now }: Case): Finding[] {
  const lapsed = [...ledger.comparisons.waivers].filter((name) => !isInForce({ waivers: [name] }, subject, now));
  if (lapsed.length === 0) return [];
  const names = listed(lapsed.map((name) => `\`${name}\``));
  return [fail(`Verdicts rest on waivers that have expired: ${names}. Renew or remove them.`)];
}

/** A replay runs the code and configuration on disk, and callers get those of the running server. */
export function staleServers({ ledger, subject }: Case): Finding[] {
  const current = fixedAtStart(subject.stamp);
  return runningNow(ledger.continuity).some((started) => started !== current)
    ? [unknown('A server still runs another build or configuration of this shim. Restart it.')]
    : [];
}

function judgeTool(tool: string, use: ToolUse, given: Case): { obstacles: Finding[]; summary: string } {
  const { ledger, subject } = given;
  const signed = ledger.decisions.attestations.get(`tool:${tool}`);
  const signOff = `\`decommission attest ${subject.stamp.shim} tool:${tool}\``;
  if (!subject.offered.tools.get(tool)?.annotations?.readOnlyHint) {
    const todo = `An operator must sign it off: ${signOff}.`;
    const obstacles = signed ? [] : [unknown(`\`${tool}\` writes, so it cannot be compared. ${todo}`)];
    return { obstacles, summary: `none of \`${tool}\`, which writes and \`${signed?.operator}\` signed off` };
  }
  const { real, generated, missing } = sampleOf(tool, use, given);
  const shapes = judgeShapes(use, given);
  const summary = `${real.size} of \`${tool}\`${generated.size > 0 ? ` and ${generated.size} generated` : ''}${shapes.note}`;
  if (missing === 0 && real.size > 0) return { obstacles: shapes.obstacles, summary };

  // Such as a list of locks that is always empty: no replay can add to its evidence.
  const exhausted =
    !use.takesSql && !use.moreInputs && [...use.inputs].every((call) => standingOf(call, given) !== 'untried');
  if (exhausted && signed) return { obstacles: [], summary: `${summary}, which \`${signed.operator}\` signed off` };
  const lack =
    missing > 0
      ? `${counted(missing, 'more distinct call')} of \`${tool}\` must match.`
      : `No real call of \`${tool}\` has matched. Generated ones only top up.`;
  const instead = exhausted ? ` Every input seen was tried, so an operator may sign it off instead: ${signOff}.` : '';
  return { obstacles: [unknown(lack + instead), ...shapes.obstacles], summary };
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
