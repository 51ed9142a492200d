import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { CutoverError, messageOf } from '../../core/errors.ts';
import { canAnswer } from './backchannel.ts';
import type { Asker } from './pending-call.ts';
import type { OtherRequest } from './tool-source.ts';

type Result = Record<string, unknown>;

const MAX_ROUNDS = 100;
/** A round that asks nothing only says "not yet". */
const PAUSE_MS = 250;

/** Makes a request of a 2026 server. A 2026 client repeats it itself; for any other, we ask and repeat. */
export async function inRounds(send: (retry: object) => Promise<Result>, asker: Asker): Promise<Result> {
  if (asker.back?.modern) return send(asker.back.retry);
  let retry = {};
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const result = await send(retry);
    if (result.resultType !== 'input_required') return result;
    const questions = Object.entries((result.inputRequests ?? {}) as Record<string, OtherRequest>);
    if (questions.length === 0) await sleep(PAUSE_MS, undefined, { signal: asker.signal });
    const inputResponses: Result = {};
    for (const [key, question] of questions) inputResponses[key] = await put(question, asker);
    retry = { inputResponses: questions.length > 0 ? inputResponses : undefined, requestState: result.requestState };
  }
  throw new CutoverError('upstream_error', `The server still wants input after ${MAX_ROUNDS} rounds.`, 'Try again.');
}

async function put({ method, params = {} }: OtherRequest, { back, signal }: Asker): Promise<Result> {
  const hint = `Call it from a client that answers ${method}.`;
  if (!back || !signal || !canAnswer(back.capabilities, { method, params })) {
    throw new CutoverError('upstream_error', `The server needs ${method}, which the client does not support.`, hint);
  }
  // 2025 requires an id that 2026 dropped.
  const asked = params.mode === 'url' ? { elicitationId: randomUUID(), ...params } : params;
  return back.ask({ method, params: asked }, signal).catch((cause) => {
    throw new CutoverError('upstream_error', `The client did not answer ${method}: ${messageOf(cause)}`, hint);
  });
}
