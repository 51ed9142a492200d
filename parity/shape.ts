import { fingerprintSync } from 'libpg-query';
import { LRUCache } from 'lru-cache';
import { digestOf } from '../core/digest.ts';
import { nestsDeeperThan } from '../core/json.ts';
import type { ToolCall } from '../unified-server/mcp/tool-source.ts';
import { parseStatements } from '../unified-server/sql-guard/parse.ts';
import { readStatement } from '../unified-server/sql-guard/read.ts';
import { skeletonOf } from '../unified-server/sql-guard/skeleton.ts';
import type { Format } from './format.ts';

/** Fingerprinting overflows the stack on some statements that the guard accepts. A deeper one is a shape of its own. */
const MAX_FINGERPRINT_DEPTH = 200;
const MAY_READ = /\b(select|values|table|show)\b/i;

/** The same for the same call, whatever the order of its arguments. */
export function callDigest(call: ToolCall): string {
  return digestOf([call.tool, call.arguments]);
}

/** Whether the text is one reading statement. A function in it may still write. */
export function readsOnItsFace(sql: string): boolean {
  try {
    readStatement(sql);
    return true;
  } catch {
    return false;
  }
}

/** The fingerprint of a call's SQL, which ignores its literals. Nothing where there is no reading statement. */
export function shapeOf(call: ToolCall, format: Format): string | undefined {
  const sql = format.statementOf(call)?.sql;
  return sql === undefined ? undefined : shapeOfRepeated(sql);
}

function shapeOfSql(sql: string): string | undefined {
  if (!readsOnItsFace(sql)) return undefined;
  return nestsDeeperThan(parseStatements(sql), MAX_FINGERPRINT_DEPTH) ? digestOf(sql) : fingerprintSync(sql);
}

const shapes = new LRUCache<string, string>({ maxSize: 2 ** 24, sizeCalculation: (_, sql) => sql.length + 64 });

/** The shape of any text that is a read. Parsing is most of the cost of a long log, where statements repeat. */
export function shapeOfRepeated(text: string): string | undefined {
  if (!MAY_READ.test(text)) return undefined;
  const key = skeletonOf(text);
  const known = shapes.get(key);
  if (known) return known;
  const shape = shapeOfSql(text);
  if (shape) shapes.set(key, shape);
  return shape;
}
