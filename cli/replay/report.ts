import { CutoverError } from '../../core/errors.ts';
import type { Secrets } from '../../core/secrets.ts';
import { counted, shortened } from '../../core/words.ts';
import { groupMismatches } from '../../parity/mismatches.ts';
import { Spool } from '../../parity/replay/spool.ts';
import { type Group, Summary } from '../../parity/replay/summary.ts';
import type { Result } from '../../parity/replay.ts';
import { type BodyOf, verdicts } from '../../streams/events.ts';
import type { Case, Invocation, Report } from '../invocation.ts';
import { describeGroup } from '../mismatch-text.ts';
import { withProgress } from '../progress.ts';
import { formatOf } from '../report-output.ts';
import { printable } from '../table.ts';

const LABEL_WIDTH = 11;
const MAX_SHOWN = 20;
const MAX_CALL_LENGTH = 200;

export interface Occasion {
  title: string;
  /** How many results are expected. */
  total: number;
  secrets: Secrets;
  /** Read after the last result. */
  notes?: readonly string[];
  /** How to replay the call with this digest alone. */
  reproduce(call: string): string;
}

/** Runs a replay to its end. Only JSON lists every result, and they wait on disk, since the counts come first. */
export async function reportOn(
  results: AsyncIterable<Result>,
  invocation: Invocation,
  occasion: Occasion,
): Promise<Report> {
  const { title, total, secrets, notes = [] } = occasion;
  const summary = new Summary();
  const spool = formatOf(invocation) === 'json' ? new Spool() : undefined;
  await withProgress(invocation, 'Replaying', total, async (progress) => {
    for await (const found of results) {
      const result = secrets.hideIn(found);
      summary.add(result);
      spool?.add(result);
      progress(summary.total, Math.max(total, summary.total));
    }
  }).catch((error) => {
    spool?.close();
    throw error;
  });

  const { counts, holds, generated, planted, survived } = summary;
  const groups = summary.groups();
  const survivors = summary.survivors.map(({ tool, call, plants }) => ({ tool, call, kinds: plants?.survived }));
  const causes = groups.flatMap(({ count, example: { cause, tool, verdict, reason, call } }) =>
    cause ? { id: cause, tool, verdict, reason, count, reproduce: occasion.reproduce(call) } : [],
  );
  const cases = [...plantCases(summary, occasion), ...groups.map((group) => caseOf(group, occasion))];
  const shown = cases.filter(({ status }) => status !== 'pass');
  const text = [
    printable(`${title}: ${headline(summary)}`),
    ...shown.slice(0, MAX_SHOWN).flatMap(({ title, detail }) => ['', printable(title), detail.replace(/^/gm, '  ')]),
    ...(shown.length > MAX_SHOWN ? ['', 'There are more. Add --json to see every call.'] : []),
    ...(planted > 0 && survived === 0 ? ['', `The comparison caught all ${counted(planted, 'planted change')}.`] : []),
    ...notes.map(printable),
  ].join('\n');
  return {
    json: { counts, holds, generated, groups: causes, plants: { planted, survivors }, notes },
    results: spool?.drain(),
    text,
    holds,
    suite: { title: `parity replay ${title}`, cases },
  };
}

function headline({ total, counts, generated }: Summary): string {
  if (total === 0) return 'no logged call to replay';
  const totals = verdicts.filter((verdict) => counts[verdict] > 0).map((verdict) => `${counts[verdict]} ${verdict}`);
  const proved = counts.match + counts.waived + counts.mismatch > 0;
  return `${totals.join(', ')}${generated > 0 ? ` (${generated} generated)` : ''}${proved ? '' : '. Nothing was proved.'}`;
}

function caseOf({ count, example }: Group, { reproduce }: Occasion): Case {
  const { verdict, reason, cause, tool, from, note, excerpt, evidence } = example;
  // Only a call that was tried has a cause, and its result holds what its event does.
  const [disputed] = cause ? groupMismatches([{ event: example as unknown as BodyOf<'verdict'>, excerpt }]) : [];
  const calls = counted(count, from === 'generated' && !cause ? 'generated call' : 'call');
  const again = from === 'generated' ? 'Replay with --generate' : reproduce(example.call);
  const lines = disputed
    ? [
        'from'.padEnd(LABEL_WIDTH) + originOf(example),
        ...describeGroup(disputed, again)
          .split('\n')
          .slice(1)
          .map((line) => line.slice(2)),
      ]
    : [describeCall(example), note];
  return {
    title: `${[verdict, reason, disputed?.where].filter(Boolean).join(' ')}: ${calls} of ${tool}${cause ? ` [${cause}]` : ''}`,
    status: verdict === 'mismatch' ? 'fail' : evidence ? 'pass' : 'skipped',
    detail: lines.flatMap((line) => (line ? printable(line.trimEnd()) : [])).join('\n'),
  };
}

function plantCases({ planted, survived, survivors }: Summary, { reproduce }: Occasion): Case[] {
  if (planted === 0) return [];
  if (survived === 0)
    return [{ title: 'Planted changes are caught', status: 'pass', detail: `All ${planted} were caught.` }];
  const lines = survivors
    .slice(0, MAX_SHOWN)
    .map((result) => `${result.plants?.survived.join(', ')} in ${describeCall(result)} (${reproduce(result.call)})`);
  const detail = [
    `${survived} of ${planted} passed as evidence, so a real fault could too. Narrow the waivers.`,
    ...lines,
  ];
  return [{ title: 'Planted changes survived', status: 'fail', detail: detail.map(printable).join('\n') }];
}

function originOf({ from, line }: Result): string {
  return { file: `line ${line}`, generated: 'generated', unified: 'the unified server', shim: 'the shim' }[from];
}

function describeCall(result: Result): string {
  const call = `${result.tool} ${result.arguments ? JSON.stringify(result.arguments) : ''}`;
  const shown = shortened(call, MAX_CALL_LENGTH);
  return `${shown} (${originOf(result)})`;
}

export function noSuchCall(digest: string, where: string): CutoverError {
  return new CutoverError(
    'not_found',
    `No call in ${where} has the digest ${digest}.`,
    'Take one from a report. Generated calls are not logged.',
  );
}

/** A server's last words may repeat its credentials. */
export function withoutSecrets<Value>(secrets: Secrets, work: () => Promise<Value>): Promise<Value> {
  return work().catch((error) => {
    throw error instanceof CutoverError ? new CutoverError(error.code, secrets.hide(error.message), error.hint) : error;
  });
}
