import { z } from 'zod';
import { counted } from '../../core/words.ts';
import type { IsolationReport } from '../../parity/isolation/report.ts';
import type { Case, Invocation, Report } from '../invocation.ts';
import { runIsolation } from '../isolation.ts';
import { describeIsolation } from '../isolation-text.ts';
import { parseOptions, wholeNumber } from '../options.ts';
import { withProgress } from '../progress.ts';
import { openRuntime } from '../runtime.ts';

const isolationOptions = z.object({
  seed: wholeNumber.pipe(z.int32()).optional(),
  runs: wholeNumber.pipe(z.int().max(100_000)).optional(),
  url: z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' }).optional(),
});

export async function isolation(invocation: Invocation): Promise<Report> {
  const options = parseOptions(isolationOptions, invocation.options);
  const runtime = await openRuntime(invocation);
  const report = await withProgress(invocation, 'Checking isolation', 1, (onProgress) =>
    runIsolation(runtime, { ...options, signal: invocation.signal, onProgress }),
  );
  const text = describeIsolation(report);
  // A run can fail with no pair to blame, as where there is one target.
  const whole: Case = { title: 'The whole run', status: report.held ? 'pass' : 'fail', detail: text };
  const suite = { title: 'parity isolation', cases: [whole, ...report.pairs.map(caseOf)] };
  return { json: report, text, holds: report.held, suite };
}

function caseOf({ from, to, status, probes }: IsolationReport['pairs'][number]): Case {
  return {
    title: `${from} is never answered by ${to}`,
    status: ({ held: 'pass', failed: 'fail', unknown: 'unknown' } as const)[status],
    detail: `${counted(probes, 'probe')} told them apart.`,
  };
}
