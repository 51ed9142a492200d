import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describeDuration } from '../../core/clock.ts';
import { CutoverError, messageOf } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { type Answer, type CallContext, failure, type ToolCall } from '../mcp/tool-source.ts';
import type { MiddlewareConfig } from './config.ts';

export type Next = (call: ToolCall, context: CallContext) => Promise<Answer>;

/** Sees a call by the name that the client used, before pinned arguments are added. It answers, or asks `next`. */
export type Middleware = (call: ToolCall, context: CallContext, next: Next) => Promise<Answer>;

export async function loadMiddleware(
  { rateLimit, timeout, module }: MiddlewareConfig,
  baseDir: string,
): Promise<Middleware> {
  if (rateLimit) return limitingRate(rateLimit.calls, rateLimit.per);
  return timeout === undefined ? fromModule(resolve(baseDir, module as string)) : limitingTime(timeout);
}

export function chain(layers: readonly Middleware[], last: Next): Next {
  return layers.reduceRight<Next>((next, layer) => (call, context) => layer(call, context, next), last);
}

/** At most `calls` in any stretch of `perMs`, for each token. */
function limitingRate(calls: number, perMs: number): Middleware {
  const recent = new Map<string, { times: number[]; oldest: number }>();
  return async (call, context, next) => {
    const now = performance.now();
    const ring = recent.get(context.principal.name) ?? { times: [], oldest: 0 };
    recent.set(context.principal.name, ring);
    const waitMs = (ring.times[ring.oldest] ?? Number.NEGATIVE_INFINITY) + perMs - now;
    if (waitMs > 0) {
      const message = `This token has reached the limit of ${calls} calls in ${describeDuration(perMs)}.`;
      return failure(new CutoverError('rate_limited', message, `Try again in ${describeDuration(waitMs)}.`));
    }
    ring.times[ring.oldest] = now;
    ring.oldest = (ring.oldest + 1) % calls;
    return next(call, context);
  };
}

function limitingTime(limitMs: number): Middleware {
  return async (call, context, next) => {
    const stopping = new AbortController();
    const stop = (): void => stopping.abort();
    context.signal.addEventListener('abort', stop);
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<Answer>((resolve) => {
      const message = `The call was stopped at the time limit of ${describeDuration(limitMs)}.`;
      timer = setTimeout(() => {
        resolve(failure(new CutoverError('timeout', message, 'It may still have had its effect.')));
        stop();
      }, limitMs);
    });
    if (context.signal.aborted) stop();
    return Promise.race([next(call, { ...context, signal: stopping.signal }), late]).finally(() => {
      clearTimeout(timer);
      context.signal.removeEventListener('abort', stop);
    });
  };
}

async function fromModule(path: string): Promise<Middleware> {
  const unusable = (why: string): CutoverError =>
    new CutoverError(
      'invalid_file',
      `The middleware ${path} ${why}`,
      'Its default export is `(call, context, next) => answer`.',
    );
  const { default: own } = await import(pathToFileURL(path).href).catch((error) => {
    throw unusable(`cannot be loaded: ${messageOf(error)}`);
  });
  if (typeof own !== 'function') throw unusable('exports no function.');
  return async (call, context, next) => {
    let passedOn: unknown;
    try {
      const answer = await own(call, context, async (changed = call, changedContext = context) => {
        passedOn = await next(changed, changedContext);
        return passedOn;
      });
      if (isObject(answer) && isObject(answer.result))
        return { outcome: answer.result.isError ? 'error' : 'ok', ...answer } as Answer;
      return failure(unusable('returned no answer.'));
    } catch (error) {
      // Before `next`, throwing is how a module refuses. After it, the call has run.
      const code = passedOn === undefined ? 'forbidden' : 'upstream_error';
      return failure(new CutoverError(code, messageOf(error), "This comes from the namespace's own middleware."));
    }
  };
}
