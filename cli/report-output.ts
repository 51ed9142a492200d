import { createWriteStream, existsSync, statSync } from 'node:fs';
import { access, constants, mkdir } from 'node:fs/promises';
import { dirname, extname, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { CutoverError, messageOf } from '../core/errors.ts';
import type { Invocation, Report } from './invocation.ts';

const FORMAT_OF_ENDING: Record<string, string> = { '.json': 'json', '.md': 'markdown', '.xml': 'junit' };
const INPUT_OPTIONS = ['config', 'calls', 'waivers', 'used', 'extension'];

export function formatOf({ options: { json, format, output = '' } }: Invocation): string {
  return json ? 'json' : (format ?? FORMAT_OF_ENDING[extname(output).toLowerCase()] ?? 'text');
}

/**
 * Fails before a long run rather than after it. An earlier report stays until there is a new one. `files` are inputs that
 * no option names.
 */
export async function prepareOutput({ options, cwd }: Invocation, files: readonly string[] = []): Promise<void> {
  if (options.output === undefined) return;
  const path = resolve(cwd, options.output);
  const given: Record<string, unknown> = { config: 'cutover.yaml', ...options };
  const named = INPUT_OPTIONS.flatMap((name) => given[name] ?? []);
  const inputs = [...named, ...files].map((file) => resolve(cwd, String(file)));
  try {
    if (inputs.includes(path)) throw new Error('the command reads it');
    await mkdir(dirname(path), { recursive: true });
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error('it is a folder');
    await access(existsSync(path) ? path : dirname(path), constants.W_OK);
  } catch (cause) {
    throw unwritable(path, cause);
  }
}

export async function writeReport(report: Report, invocation: Invocation): Promise<void> {
  const { options, cwd, stdout, stderr } = invocation;
  const pieces = piecesOf(report, formatOf(invocation));
  if (options.output === undefined) {
    return pipeline(pieces, stdout, { end: false }).catch((error) => {
      // A reader such as `head` has all that it wants.
      if (error.code !== 'EPIPE') throw error;
    });
  }
  const path = resolve(cwd, options.output);
  await pipeline(pieces, createWriteStream(path)).catch((cause) => {
    throw unwritable(path, cause);
  });
  stderr.write(`${report.text}\n`);
}

async function* piecesOf(report: Report, format: string): AsyncIterable<string> {
  if (format === 'text') yield `${report.text}\n`;
  else if (format === 'json') yield* jsonOf(report);
  else {
    const { junitOf, markdownOf } = await import('./report-formats.ts');
    yield `${format === 'junit' ? junitOf(report) : markdownOf(report)}\n`;
  }
}

async function* jsonOf({ json, results }: Report): AsyncIterable<string> {
  const head = JSON.stringify(json, null, 2);
  if (!results) return yield `${head}\n`;
  yield `${head.slice(0, -'\n}'.length)},\n  "results": [`;
  let separator = '';
  for await (const result of results) {
    yield `${separator}\n    ${result}`;
    separator = ',';
  }
  yield '\n  ]\n}\n';
}

function unwritable(path: string, cause: unknown): CutoverError {
  return new CutoverError('invalid_file', `Cannot write ${path}: ${messageOf(cause)}`, 'Give --output another file.', {
    cause,
  });
}
