import type { Failure, IsolationReport, ShownCall } from '../parity/isolation/report.ts';
import { printable } from './table.ts';

const MAX_LISTED = 20;

const remarks: Partial<Record<ShownCall['kind'], string>> = {
  error: 'made to fail',
  timeout: 'made to time out',
  cancel: 'cancelled',
};

export function describeIsolation(report: IsolationReport): string {
  const { held, pairs, calls, seed, runs, failure, problems, notes } = report;
  const count = (status: string): number => pairs.filter((pair) => pair.status === status).length;
  const verdict = held ? 'holds' : failure || count('failed') > 0 ? 'fails' : 'is not proved';
  const tally =
    pairs.length === 0
      ? 'One target, so no pairs'
      : `Of ${pairs.length} ordered pairs, ${count('held')} held, ${count('failed')} failed and ${count('unknown')} are unknown`;
  return [
    `Isolation ${verdict}. ${tally}. ${calls} calls, seed ${seed}.`,
    ...(failure ? ['', ...describeFailure(failure), '', `To repeat it, add: --seed ${seed} --runs ${runs}`] : []),
    ...listed('Problems', problems),
    ...listed('Notes', notes),
  ]
    .map(printable)
    .join('\n');
}

function describeFailure({ sequence, call, expected, got }: Failure): string[] {
  const steps = sequence.flatMap((step, index) =>
    step.map((one, place) => `${(place === 0 ? `${index + 1}.` : '+').padStart(4)} ${describeCall(one)}`),
  );
  return [
    'Shrunk sequence (+ marks a call sent together with the one above):',
    ...steps,
    '',
    `The call to ${call.tool} in step ${sequence.length} went wrong.`,
    `  Expected: ${expected}`,
    `  Got:      ${got}`,
  ];
}

function describeCall({ kind, target, tool, arguments: given }: ShownCall): string {
  const remark = kind === 'ungranted' || kind === 'unlisted' ? `with a token that lacks ${target}` : remarks[kind];
  return `${tool} ${JSON.stringify(given)}${remark ? ` (${remark})` : ''}`;
}

function listed(title: string, lines: readonly string[]): string[] {
  if (lines.length === 0) return [];
  const rest = lines.length > MAX_LISTED ? [`  and ${lines.length - MAX_LISTED} more, which --json lists`] : [];
  return ['', `${title}:`, ...lines.slice(0, MAX_LISTED).map((line) => `  ${line}`), ...rest];
}
