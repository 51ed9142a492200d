import { Readable } from 'node:stream';
import { cancelled } from '../core/errors.ts';
import type { LogEvent } from '../streams/events.ts';
import { runTrial, type Sides, type Subject, type Trial } from './trial.ts';
import { isUseOf, legacyAnswered } from './usage.ts';

export const REPLAY_CONCURRENCY = 4;

/** The calls that real callers made to a shim. */
export async function* loggedCalls(events: AsyncIterable<LogEvent>, shim: string): AsyncIterable<Subject> {
  for await (const event of events) {
    if (!isUseOf(shim, event)) continue;
    const { tool, redacted } = event;
    yield { call: { tool, arguments: event.arguments, redacted }, answered: legacyAnswered(event) };
  }
}

/** Tries each call, a few at a time, and yields the trials in the order of the calls. */
export async function* replay(
  subjects: AsyncIterable<Subject>,
  sides: Sides,
  signal: AbortSignal,
  concurrency = REPLAY_CONCURRENCY,
): AsyncIterable<[Subject, Trial]> {
  const leaving = new AbortController();
  const tryOne = async (subject: Subject): Promise<[Subject, Trial]> => {
    if (signal.aborted) throw cancelled();
    return [subject, await runTrial(subject, sides, AbortSignal.any([signal, leaving.signal]))];
  };
  try {
    yield* Readable.from(subjects).map(tryOne, { concurrency });
  } finally {
    leaving.abort();
  }
}
