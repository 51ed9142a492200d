import { statSync } from 'node:fs';
import { type Document, isMap, isNode, isSeq, LineCounter, parseAllDocuments, visit } from 'yaml';
import { CutoverError, messageOf } from '../../../core/errors.ts';
import { parseJson } from '../../../core/json.ts';
import { readTextFile } from '../../../core/text-file.ts';

const MAX_FILE_BYTES = 16 * 1024 * 1024;
const QUOTED_CHARACTERS = 40;
const LIST_KEYS = ['queries', 'saved_queries', 'savedQueries'];
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/;

export interface Problem {
  line: number;
  message: string;
}

export interface ExportFile {
  entries: { line: number; value: unknown }[];
  problems: Problem[];
}

interface Places {
  lineAt(offset?: number): number;
  quoteLine(line: number): string;
}

/** The entries of a JSON, JSON Lines or YAML file, each with its line. YAML's parser reads all three, and knows places. */
export function readExportFile(path: string): ExportFile {
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_FILE_BYTES) {
    throw new CutoverError('too_large', `${path} is larger than the limit of ${MAX_FILE_BYTES} bytes.`, 'Split it.');
  }
  const text = readTextFile(path).replace(/\r\n?/g, '\n');
  const lines = text.split('\n');
  const file: ExportFile = { entries: [], problems: [] };
  const quoteLine = (line: number): string => JSON.stringify(lines[line - 1]?.slice(0, QUOTED_CHARACTERS) ?? '');
  const isJsonLines = /^\{.*\}$/s.test(lines.find((line) => !/^\s*(#|$)/.test(line))?.trim() ?? '');
  for (const [linesBefore, part] of (isJsonLines ? lines.map((line) => line.trim()) : [text]).entries()) {
    const counter = new LineCounter();
    const lineAt = (offset = 0): number => linesBefore + counter.linePos(offset).line;
    for (const document of parseAllDocuments(part, { lineCounter: counter, prettyErrors: false, merge: true })) {
      collect(document, { lineAt, quoteLine }, file);
    }
  }
  return file;
}

function collect(document: Document, { lineAt, quoteLine }: Places, { entries, problems }: ExportFile): void {
  // What follows a first syntax error is mostly its echo.
  const [error] = document.errors;
  if (error) {
    const line = lineAt(error.pos[0]);
    problems.push({ line, message: `Not JSON or YAML at ${quoteLine(line)}: ${error.message}` });
    return;
  }
  if (document.contents?.range?.[0] === document.contents?.range?.[1]) return;
  keepDigits(document);
  const { contents } = document;
  const wrapped = isMap(contents) ? LIST_KEYS.map((key): unknown => contents.get(key)).filter(isSeq) : [];
  const lists = isSeq(contents) ? [contents] : wrapped;
  for (const node of (lists.length > 0 ? lists.flatMap(({ items }) => items) : [contents]).filter(isNode)) {
    const line = lineAt(node.range?.[0]);
    try {
      entries.push({ line, value: node.toJS(document) });
    } catch (thrown) {
      problems.push({ line, message: messageOf(thrown) });
    }
  }
}

/** YAML would round a long number, and read `007` as 7. */
function keepDigits(document: Document): void {
  visit(document, {
    Scalar(role, node) {
      if (role === 'key' || typeof node.value !== 'number' || node.source === undefined) return;
      const value = JSON_NUMBER.test(node.source) ? parseJson(node.source) : node.source;
      // `toJS` would otherwise call the `toJSON` of an exact number.
      node.toJSON = () => value;
    },
  });
}
