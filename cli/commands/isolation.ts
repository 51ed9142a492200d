import { SingleBar } from 'cli-progress';
import { z } from 'zod';
import type { Invocation, Report } from '../invocation.ts';
import { runIsolation } from '../isolation.ts';
import { describeIsolation } from '../isolation-text.ts';
import { parseOptions } from '../options.ts';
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
  const bar = new SingleBar({ stream: invocation.stderr, clearOnComplete: true, linewrap: true });
  const onProgress = (done: number, total: number): void => (done === 1 ? bar.start(total, done) : bar.update(done));
  const report = await runIsolation(runtime, { ...options, signal: invocation.signal, onProgress }).finally(() =>
    bar.stop(),
  );
  return { json: report, text: describeIsolation(report), holds: report.held };
}
