import { z } from 'zod';
import type { Invocation, Report } from '../invocation.ts';
import { runIsolation } from '../isolation.ts';
import { describeIsolation } from '../isolation-text.ts';
import { parseOptions } from '../options.ts';
import { withProgress } from '../progress.ts';
import { openRuntime } from '../runtime.ts';

const wholeNumber = z.string().regex(/^\d+$/, 'must be a whole number').transform(Number);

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
  return { json: report, text: describeIsolation(report), holds: report.held };
}
