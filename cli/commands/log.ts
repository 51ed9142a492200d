import { pipeline } from 'node:stream/promises';
import { cancelled } from '../../core/errors.ts';
import { stringifyJson } from '../../core/json.ts';
import type { ReadOptions } from '../../streams/event-log.ts';
import type { Invocation } from '../invocation.ts';
import { openRuntime } from '../runtime.ts';

export function exportLog(invocation: Invocation): Promise<undefined> {
  return print(invocation, {});
}

export function tail(invocation: Invocation): Promise<undefined> {
  return print(invocation, { after: 'end', follow: invocation.signal });
}

async function print(invocation: Invocation, options: ReadOptions): Promise<undefined> {
  const { log } = await openRuntime(invocation);
  async function* lines(): AsyncIterable<string> {
    for await (const { event } of log.read(options)) {
      if (!options.follow) invocation.signal.throwIfAborted();
      yield `${stringifyJson(event)}\n`;
    }
  }
  await pipeline(lines, invocation.stdout, { end: false }).catch((error) => {
    // A reader such as `head` has all that it wants.
    if (error.code !== 'EPIPE') throw invocation.signal.aborted ? cancelled() : error;
  });
}
