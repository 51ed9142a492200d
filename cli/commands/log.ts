import { pipeline } from 'node:stream/promises';
import { CutoverError, cancelled } from '../../core/errors.ts';
import type { Entry } from '../../streams/event-log.ts';
import { tuneHeap } from '../heap.ts';
import type { Invocation } from '../invocation.ts';
import { openRuntime, type Runtime } from '../runtime.ts';

const TAIL_EVENTS = 10;

export async function exportLog(invocation: Invocation): Promise<undefined> {
  if (invocation.ownsProcess) tuneHeap('export');
  await print(invocation, wholeOrLocal(await openRuntime(invocation)), invocation.signal);
}

export async function tail(invocation: Invocation): Promise<undefined> {
  const { log } = await openRuntime(invocation);
  await print(invocation, log.read({ after: 'end', back: TAIL_EVENTS, follow: invocation.signal }));
}

async function* wholeOrLocal({ log, localLog, logger }: Runtime): AsyncIterable<Entry> {
  let started = false;
  try {
    for await (const entry of log.read()) {
      started = true;
      yield entry;
    }
  } catch (error) {
    // Starting again would print some events twice.
    if (started || !(error instanceof CutoverError) || error.code !== 'unavailable') throw error;
    logger.warn({ hint: error.hint }, `${error.message} Printing only this machine's events.`);
    yield* localLog.read();
  }
}

async function print(invocation: Invocation, entries: AsyncIterable<Entry>, cutShort?: AbortSignal): Promise<void> {
  async function* lines(): AsyncIterable<string> {
    for await (const { event } of entries) {
      cutShort?.throwIfAborted();
      yield `${JSON.stringify(event)}\n`;
    }
  }
  await pipeline(lines, invocation.stdout, { end: false }).catch((error) => {
    // A reader such as `head` has all that it wants.
    if (error.code !== 'EPIPE') throw invocation.signal.aborted ? cancelled() : error;
  });
}
