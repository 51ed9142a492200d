import { createReadStream } from 'node:fs';
import { CutoverError, messageOf } from '../../core/errors.ts';
import { isObject, nestsDeeperThan, parseJson, TooDeepError } from '../../core/json.ts';
import type { RecordedCall } from '../call-check.ts';
import { linesOf, type Spool } from './spool.ts';

const MAX_DEPTH = 100;
const HINT = 'Write one {"tool": "…", "arguments": {…}} a line, and save the file as UTF-8. Nothing was sent.';

/** Checks the whole file, and copies its calls, so that what is sent is what was checked. */
export async function readCallFile(path: string, into: Spool): Promise<void> {
  let line = 0;
  try {
    for await (const text of linesOf(createReadStream(path))) {
      line++;
      if (text.trim() === '') continue;
      const call = callIn(text.trim());
      if (typeof call === 'string') throw new CutoverError('invalid_file', `${path}, line ${line}: ${call}.`, HINT);
      into.add({ line, call });
    }
  } catch (cause) {
    if (cause instanceof CutoverError) throw cause;
    throw new CutoverError('invalid_file', `Cannot read ${path}: ${messageOf(cause)}`, HINT, { cause });
  }
  if (into.length === 0) throw new CutoverError('invalid_file', `${path} holds no call.`, HINT);
}

export async function* callsIn(spool: Spool): AsyncIterable<{ line: number; call: RecordedCall }> {
  for await (const text of spool.drain()) yield parseJson(text) as { line: number; call: RecordedCall };
}

/** The call, or what is wrong with the line. The parser's own message would quote it, and it may hold a secret. */
function callIn(text: string): RecordedCall | string {
  let json: unknown;
  try {
    json = parseJson(text);
  } catch (error) {
    return error instanceof TooDeepError ? `it nests deeper than ${MAX_DEPTH} levels` : 'it is not one JSON value';
  }
  if (!isObject(json)) return 'it is not a JSON object';
  const { tool, arguments: given, redacted, ...others } = json;
  if (typeof tool !== 'string' || tool === '') return 'it needs "tool", a name';
  // Beside another key, such as `args`, absent arguments are more likely misspelt than meant.
  const passed = given === undefined && Object.keys(others).length === 0 ? {} : given;
  if (!isObject(passed)) return 'it needs "arguments", an object';
  if (nestsDeeperThan(passed, MAX_DEPTH)) return `its arguments nest deeper than ${MAX_DEPTH} levels`;
  return { tool, arguments: passed, redacted: redacted === true || undefined };
}
