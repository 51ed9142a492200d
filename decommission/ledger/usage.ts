import type { EventOf } from '../../streams/events.ts';
import { MAX_REMEMBERED } from '../settings.ts';
import { emptySamples, observeSample, type Samples } from './samples.ts';

/** What real callers did with a shim. */
export interface Usage {
  tools: Map<string, Samples>;
  /** `legacyAt` is when the caller last reached legacy, or would have but for a brownout, which `refusedAt` dates. */
  callers: Map<string, { calls: number; lastAt: number; legacyAt?: number; refusedAt?: number }>;
}

export function emptyUsage(): Usage {
  return { tools: new Map(), callers: new Map() };
}

export function observeUse(usage: Usage, call: EventOf<'call'>, at: number): void {
  const name = callerName(call);
  const kept = usage.callers.size < MAX_REMEMBERED || usage.callers.has(name) ? name : 'another caller';
  const caller = usage.callers.get(kept) ?? { calls: 0, lastAt: at };
  usage.callers.set(kept, caller);
  caller.calls++;
  caller.lastAt = Math.max(caller.lastAt, at);
  if (call.code === 'brownout') caller.refusedAt = at;
  if (call.side === 'legacy') caller.legacyAt = Math.max(caller.legacyAt ?? at, at);

  const samples = usage.tools.get(call.tool) ?? emptySamples();
  usage.tools.set(call.tool, samples);
  observeSample(samples, call, at);
}

/** Those who share the old token differ only in what they call themselves and where they call from. */
function callerName({ caller, client, address }: Pick<EventOf<'call'>, 'caller' | 'client' | 'address'>): string {
  return [client ?? caller, address].filter(Boolean).join(' at ');
}
