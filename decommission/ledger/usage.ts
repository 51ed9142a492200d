import { LRUCache } from 'lru-cache';
import { callDigest, shapeOf } from '../../parity/shape.ts';
import { legacyAnswered } from '../../parity/usage.ts';
import type { EventOf } from '../../streams/events.ts';
import { skeletonOf } from '../../unified-server/sql-guard/skeleton.ts';
import { MAX_REMEMBERED } from '../settings.ts';
import type { Subject } from '../subject.ts';

const MAX_EXAMPLE_LENGTH = 80;

export interface ToolUse {
  calls: number;
  takesSql: boolean;
  /** Calls that worked, or may have, and that the shim would refuse in `unified`. */
  breaking: number;
  problem?: string;
  /** Whether legacy answered any of those, and when the last was made. */
  answered?: boolean;
  brokeAt?: number;
  /** Digests of its distinct calls, for a tool that takes no SQL. */
  inputs: Set<string>;
  /** The start of one statement of each shape. SQL that is not one read has no shape, and is kept by its call. */
  shapes: Map<string, string>;
}

/** What real callers did with a shim. */
export interface Usage {
  tools: Map<string, ToolUse>;
  /** `legacyAt` is when the caller last reached legacy, or would have but for a brownout, which `refusedAt` dates. */
  callers: Map<string, { calls: number; lastAt: number; legacyAt?: number; refusedAt?: number }>;
}

export function emptyUsage(): Usage {
  return { tools: new Map(), callers: new Map() };
}

export function observeUse(usage: Usage, call: EventOf<'call'>, at: number, { offered, format }: Subject): void {
  const name = callerName(call);
  const kept = usage.callers.size < MAX_REMEMBERED || usage.callers.has(name) ? name : 'another caller';
  const caller = usage.callers.get(kept) ?? { calls: 0, lastAt: at };
  usage.callers.set(kept, caller);
  caller.calls++;
  caller.lastAt = Math.max(caller.lastAt, at);
  if (call.code === 'brownout') caller.refusedAt = at;
  if (call.side === 'legacy') caller.legacyAt = Math.max(caller.legacyAt ?? at, at);

  const problem = offered.problemOf(call);
  // A call that fails on both sides, such as a misspelt name, loses nothing by the move.
  if (problem && legacyAnswered(call) === false) return;

  const use: ToolUse = usage.tools.get(call.tool) ?? {
    calls: 0,
    takesSql: false,
    breaking: 0,
    inputs: new Set(),
    shapes: new Map(),
  };
  usage.tools.set(call.tool, use);
  use.calls++;
  if (problem) {
    use.breaking++;
    use.problem = problem.message;
    use.answered ||= legacyAnswered(call);
    use.brokeAt = at;
    return;
  }
  const sql = format.statementOf(call)?.sql;
  use.takesSql ||= sql !== undefined;
  if (legacyAnswered(call) === false) return;
  if (sql === undefined) {
    if (use.inputs.size < MAX_REMEMBERED) use.inputs.add(callDigest(call));
    return;
  }
  const shape =
    shapeOfRepeated(sql, () => shapeOf(call, format)) || (use.shapes.size < MAX_REMEMBERED && callDigest(call));
  if (shape && !use.shapes.has(shape)) use.shapes.set(shape, sql.slice(0, MAX_EXAMPLE_LENGTH));
}

/** Those who share the old token differ only in what they call themselves and where they call from. */
export function callerName({
  caller,
  client,
  address,
}: Pick<EventOf<'call'>, 'caller' | 'client' | 'address'>): string {
  return [client ?? caller, address].filter(Boolean).join(' at ');
}

const shapes = new LRUCache<string, string>({ maxSize: 2 ** 24, sizeCalculation: (_, sql) => sql.length + 64 });

/** Parsing is most of the cost of reading a long log, and most statements differ from an earlier one only in literals. */
function shapeOfRepeated(sql: string, parse: () => string | undefined): string {
  const key = skeletonOf(sql);
  const shape = shapes.get(key) ?? parse() ?? '';
  if (shape) shapes.set(key, shape);
  return shape;
}
