import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stringify } from 'yaml';
import { envFileIn, readEnvFile } from '../../core/env-file.ts';
import { readClientFile } from '../import/client-file.ts';
import { writeImport } from '../import/files.ts';
import { planFor } from '../import/plan.ts';
import { Variables } from '../import/variables.ts';
import type { Invocation, Report } from '../invocation.ts';
import { configPath } from '../runtime.ts';
import { printable, table } from '../table.ts';

const PACKAGE = dirname(createRequire(import.meta.url).resolve('mcp-cutover/package.json'));

export async function importClient(invocation: Invocation): Promise<Report> {
  const { args, cwd, environment } = invocation;
  const path = configPath(invocation);
  const { key, entries } = readClientFile(resolve(cwd, args[0] as string));
  const defined = readEnvFile(envFileIn(dirname(path)));
  const variables = new Variables(Object.keys(defined), Object.keys(environment));
  const { config, endpoints, outcomes, notes } = planFor(entries, cwd, variables);

  const schema = pathToFileURL(join(PACKAGE, 'cutover.schema.json'));
  const yaml = `# yaml-language-server: $schema=${schema}\n${stringify(config, { lineWidth: 0, aliasDuplicateObjects: false })}`;
  const files = writeImport(path, yaml, variables.lines);

  const { fromClient, withheld } = variables;
  const known = { ...readEnvFile(envFileIn(dirname(path))), ...environment };
  const unset = Object.keys(fromClient).filter((name) => known[name] === undefined);
  if (unset.length > 0) notes.push(`Your client supplies ${unset.join(', ')}. For commands, set them in .env too.`);
  if (withheld.size > 0)
    notes.push(
      `The new entries do not pass on ${[...withheld].join(', ')}. Their defaults are in .env: change them there.`,
    );
  // Whole paths, since a desktop client starts its servers without the shell's PATH.
  const entryFor = (endpoint: string): object => ({
    ...(key === 'servers' && { type: 'stdio' }),
    command: process.execPath,
    args: [join(PACKAGE, 'dist/cli/main.js'), 'serve', '--stdio', '--endpoint', endpoint, '--config', path],
    ...(Object.keys(fromClient).length > 0 && { env: fromClient }),
  });
  const client = { [key]: Object.fromEntries([...endpoints].map(([name, endpoint]) => [name, entryFor(endpoint)])) };

  const text = [
    `Wrote ${files.join(', ')}.`,
    table([['ENTRY', 'BECAME'], ...outcomes.map(({ entry, became }) => [entry, became])]),
    ...notes.map(printable),
    `Replace the old entries in your client's file with these, and then run \`cutover doctor\`:`,
    JSON.stringify(client, null, 2),
  ];
  return { json: { files, outcomes, notes, client }, text: text.join('\n\n') };
}
