import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { z } from 'zod';
import { buildDigest } from '../../core/build.ts';
import { CutoverError, messageOf } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import { readTextFile } from '../../core/text-file.ts';
import { type Dossier, dossierSchema, verifyDossier } from '../../decommission/dossier.ts';
import { dialectSchema } from '../../legacy-shims/presets/dialect.ts';
import { presetOf } from '../../legacy-shims/presets/index.ts';
import { readable } from '../../streams/event-log.ts';
import { envelopeSchema, type LogEvent } from '../../streams/events.ts';
import { criteriaReport } from '../checklist-report.ts';
import { NO_EXTENSIONS, withExtension } from '../extensions.ts';
import type { Invocation, Report } from '../invocation.ts';
import { prepareOutput } from '../report-output.ts';

export async function verify(invocation: Invocation<{ extension?: string[] }>): Promise<Report> {
  const { args, cwd, stderr, options } = invocation;
  const [dossierPath, logPath] = args.map((path = '') => resolve(cwd, path)) as [string, string];
  await prepareOutput(invocation, [dossierPath, logPath]);
  const dossier = readDossier(dossierPath);
  // A dossier comes from someone else, so it never chooses the code that runs.
  const extensions = (options.extension ?? []).map((path) => resolve(cwd, path)).reduce(withExtension, NO_EXTENSIONS);
  const { shim, build } = dossier.subject.stamp;
  if (build !== buildDigest(extensions.files))
    stderr.write('Another build wrote this dossier. It is judged by the rules of this one.\n');
  const verification = await verifyDossier(
    dossier,
    () => eventsIn(logPath),
    presetOf(shim, dialectSchema.parse(dossier.subject.dialect), extensions.presets),
    extensions.criteria,
  );
  const { holds, differences, recomputed } = verification;
  const summary = `The log ${holds ? 'bears out' : 'does not bear out'} the retirement of ${shim}.`;
  return criteriaReport([summary, ...differences].join('\n'), recomputed.criteria, verification, holds);
}

function readDossier(path: string): Dossier {
  const text = readTextFile(path);
  try {
    const written = parseJson(text);
    dossierSchema.parse(written);
    // As written, since its digest is checked.
    return written as Dossier;
  } catch (error) {
    throw new CutoverError(
      'invalid_file',
      `${path} is not a dossier: ${reasonOf(error)}`,
      'Give the JSON file that `retire` wrote.',
    );
  }
}

async function* eventsIn(path: string): AsyncIterable<LogEvent> {
  let number = 0;
  try {
    for await (const line of createInterface({ input: createReadStream(path), crlfDelay: Number.POSITIVE_INFINITY })) {
      number++;
      if (line.trim() === '') continue;
      const event = readable(parseJson(line.trim()) as LogEvent);
      envelopeSchema.parse(event);
      yield event;
    }
  } catch (error) {
    const place = number > 0 ? `${path}:${number} is not an event` : `Cannot read ${path}`;
    throw new CutoverError(
      'invalid_file',
      `${place}: ${reasonOf(error)}`,
      'Give the output of `cutover log export`, as UTF-8.',
    );
  }
}

function reasonOf(error: unknown): string {
  return error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
}
