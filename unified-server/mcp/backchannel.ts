import { asText, isObject } from '../../core/json.ts';
import type { Notice, OtherRequest } from './tool-source.ts';

export const LOG_LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'];

/** The way back to the client that made a request, while that request runs. */
export interface Backchannel {
  /** Equal for two requests only if one client made both. */
  readonly caller: unknown;
  /** What the client said that it can answer. */
  readonly capabilities: Record<string, unknown>;
  readonly logLevel: string | undefined;
  /** The request's parameters, for those that go on untouched, such as `_meta`. */
  readonly params: Record<string, unknown>;
  /** A 2026 client is asked with an `input_required` result, and never with `ask`. */
  readonly modern: boolean;
  /** What a 2026 client added to a request that it repeats. */
  readonly retry: { inputResponses?: Record<string, unknown>; requestState?: unknown };
  notify(notice: Notice): void;
  ask(question: OtherRequest, signal: AbortSignal): Promise<Record<string, unknown>>;
}

/** Whether a client that chose `threshold`, or none, wants this log message. */
export function isLoudEnough({ params }: Notice, threshold: string | undefined): boolean {
  return threshold === undefined || LOG_LEVELS.indexOf(asText(params?.level)) >= LOG_LEVELS.indexOf(threshold);
}

/** Whether a client with these capabilities may be asked this. */
export function canAnswer({ sampling, elicitation, roots }: Record<string, unknown>, question: OtherRequest): boolean {
  const { method, params } = question;
  if (method === 'roots/list') return isObject(roots);
  if (method === 'sampling/createMessage') return isObject(sampling) && (!params.tools || isObject(sampling.tools));
  if (method !== 'elicitation/create' || !isObject(elicitation)) return false;
  // A client that names no mode takes forms.
  return params.mode === 'url' ? isObject(elicitation.url) : isObject(elicitation.form) || !elicitation.url;
}
