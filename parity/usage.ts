import type { EventOf, LogEvent } from '../streams/events.ts';

export function shimEndpoint(shim: string): string {
  return `legacy/${shim}`;
}

/** Whether this is a real caller's call to the shim: not one of our own checks, and not turned away at the door. */
export function isUseOf(shim: string, event: LogEvent): event is EventOf<'call'> {
  if (event.type !== 'call' || event.endpoint !== shimEndpoint(shim) || event.harness) return false;
  const turnedAway = event.code === 'forbidden' && event.mode === undefined;
  return !turnedAway && event.code !== 'unauthenticated' && event.code !== 'unknown_target';
}

/** Whether a real caller made this call for the product and instance, and not through a shim. */
export function isDirectUseOf(target: { product: string; instance: string }, call: EventOf<'call'>): boolean {
  if (call.harness || call.method || call.endpoint.startsWith(shimEndpoint(''))) return false;
  return call.product === target.product && call.instance === target.instance;
}

/** Whether legacy answered a call or rejected it. Nothing where it was not asked, or did not say. */
export function legacyAnswered(event: Pick<EventOf<'call'>, 'side' | 'outcome' | 'code'>): boolean | undefined {
  if (event.side !== 'legacy') return undefined;
  if (event.outcome === 'ok') return true;
  return event.code === 'upstream_error' ? false : undefined;
}
