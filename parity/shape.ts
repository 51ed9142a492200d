import { fingerprintSync } from 'libpg-query';
import { digestOf } from '../core/digest.ts';
import { nestsDeeperThan } from '../core/json.ts';
import type { ToolCall } from '../unified-server/mcp/tool-source.ts';
import { parseStatements } from '../unified-server/sql-guard/parse.ts';
import { readStatement } from '../unified-server/sql-guard/read.ts';
import type { Format } from './format.ts';

/** Fingerprinting overflows the stack on some statements that the guard accepts. A deeper one is a shape of its own. */
const MAX_FINGERPRINT_DEPTH = 200;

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
  if (sql === undefined || !readsOnItsFace(sql)) return undefined;
  return nestsDeeperThan(parseStatements(sql), MAX_FINGERPRINT_DEPTH) ? digestOf(sql) : fingerprintSync(sql);
}
