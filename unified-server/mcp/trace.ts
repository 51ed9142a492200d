import { isObject } from '../../core/json.ts';

/** W3C trace context. Its keys are the same in `_meta` and as HTTP headers. */
export type Trace = { traceparent: string; tracestate?: string; baggage?: string };

type Carrier = Readonly<Record<string, unknown>>;

/** Neither id may be all zeros. A version after 00 may add fields. */
const TRACEPARENT = /^(?!ff|00.{54})[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}(-[!-~]{0,200})?$/;
/** The lengths that W3C asks everyone to pass on, of what a header can hold. */
const TRACESTATE = /^[\t -~]{1,512}$/;
const BAGGAGE = /^[\t -~]{1,8192}$/;

function matching(pattern: RegExp, value: unknown): string | undefined {
  return typeof value === 'string' && pattern.test(value) ? value : undefined;
}

/** The valid trace context in headers or in `_meta`, or else `outer`, which is that of the request around it. */
export function traceIn(carrier: Carrier | undefined, outer?: Trace): Trace | undefined {
  const traceparent = matching(TRACEPARENT, carrier?.traceparent);
  if (!traceparent && !outer) return undefined;
  const tracestate = traceparent ? matching(TRACESTATE, carrier?.tracestate) : outer?.tracestate;
  // Baggage belongs to no one trace, so it need not come the same way.
  const baggage = matching(BAGGAGE, carrier?.baggage) ?? outer?.baggage;
  return {
    traceparent: traceparent ?? (outer as Trace).traceparent,
    ...(tracestate && { tracestate }),
    ...(baggage && { baggage }),
  };
}

export function traceIdOf({ traceparent }: Trace): string {
  return traceparent.slice(3, 35);
}

/** A request's parameters with `trace` in their `_meta`, in place of whatever trace context the caller wrote there. */
export function withTrace(params: Record<string, unknown>, trace: Trace | undefined): Record<string, unknown> {
  const meta = isObject(params._meta) ? params._meta : undefined;
  if (!trace && meta?.traceparent === undefined) return params;
  const { traceparent: _parent, tracestate: _state, baggage: _baggage, ...others } = meta ?? {};
  return { ...params, _meta: { ...others, ...trace } };
}

/** A header that the operator has set for a server is not the caller's to replace. */
export function traceHeaders(trace: Trace, configured: Carrier = {}): Record<string, string> {
  const taken = Object.keys(configured).map((name) => name.toLowerCase());
  return Object.fromEntries(Object.entries(trace).filter(([name]) => !taken.includes(name)));
}
