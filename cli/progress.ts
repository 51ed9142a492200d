import { SingleBar } from 'cli-progress';
import type { Terminal } from './invocation.ts';

/** Counts one more step, or sets the count and the total. */
export type Progress = (done?: number, total?: number) => void;

/** Shows a bar while `work` runs, but only on a terminal. */
export async function withProgress<Result>(
  { stderr }: Pick<Terminal, 'stderr'>,
  label: string,
  total: number,
  work: (progress: Progress) => Promise<Result>,
): Promise<Result> {
  const format = `${label} {bar} {value}/{total}`;
  const bar = new SingleBar({ stream: stderr, format, clearOnComplete: true, linewrap: true, barsize: 24 });
  bar.start(total, 0);
  return work((done, newTotal) => {
    if (newTotal !== undefined) bar.setTotal(newTotal);
    if (done === undefined) bar.increment();
    else bar.update(done);
  }).finally(() => bar.stop());
}
