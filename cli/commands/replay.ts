import { tuneHeap } from '../heap.ts';
import type { Invocation, Report } from '../invocation.ts';
import { parseOptions } from '../options.ts';
import { fileOptions, logOptions } from '../replay/options.ts';

export async function replayCommand(invocation: Invocation): Promise<Report> {
  const {
    args: [name],
    options,
  } = invocation;
  if (invocation.ownsProcess) tuneHeap('replay');
  if (name === undefined)
    return (await import('../replay/from-file.ts')).replayFile(invocation, parseOptions(fileOptions, options));
  return (await import('../replay/from-log.ts')).replayLog(invocation, name, parseOptions(logOptions, options));
}
