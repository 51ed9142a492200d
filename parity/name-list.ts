import { z } from 'zod';
import { CutoverError, messageOf } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';
import { readTextFile } from '../core/text-file.ts';

const TOOL_NAME = /^[^\s,;"'[\]{}]+$/;

/** Reads the tool names that a caller uses: one a line, with `#` comments, or a JSON array. */
export function readNameList(path: string): string[] {
  const invalid = (where: string, problem: string): CutoverError =>
    new CutoverError(
      'invalid_file',
      `${path}${where}: ${problem}`,
      'Write one tool name a line, or a JSON array of names.',
    );
  const text = readTextFile(path);
  let names: string[];
  if (text.trimStart().startsWith('[')) {
    try {
      names = z.array(z.string().min(1)).parse(parseJson(text));
    } catch (error) {
      throw invalid(
        '',
        error instanceof z.ZodError ? 'the array holds something that is not a name' : messageOf(error),
      );
    }
  } else {
    const lines = text.split(/\r\n?|\n/).map((line) => line.replace(/(^|\s)(#|\/\/).*/, '').trim());
    const broken = lines.findIndex((line) => line && !TOOL_NAME.test(line));
    if (broken >= 0) throw invalid(`:${broken + 1}`, 'this line is not one tool name');
    names = lines.filter(Boolean);
  }
  // An empty list would pass, and prove nothing.
  if (names.length === 0) throw invalid('', 'it names no tool');
  return names;
}
