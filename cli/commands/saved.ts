import { resolve } from 'node:path';
import { CutoverError } from '../../core/errors.ts';
import { counted, listed } from '../../core/words.ts';
import { Database } from '../../unified-server/postgres/database.ts';
import type { Target } from '../../unified-server/postgres/target.ts';
import { Targets } from '../../unified-server/postgres/targets.ts';
import { readExportFile } from '../../unified-server/tools/saved/export-file.ts';
import { addQueries, planImport } from '../../unified-server/tools/saved/import.ts';
import type { Invocation, Report } from '../invocation.ts';
import { openRuntime } from '../runtime.ts';
import { printable } from '../table.ts';

export async function importSaved(invocation: Invocation<{ product?: string; dryRun?: boolean }>): Promise<Report> {
  const { args, options, cwd, signal } = invocation;
  const [path = ''] = args;
  const file = readExportFile(resolve(cwd, path));
  if (file.entries.length + file.problems.length === 0) {
    throw new CutoverError('invalid_file', `${path} holds no saved query.`, 'Check that the export worked.');
  }
  const { config, state, tokens, shutdown } = await openRuntime(invocation);
  const targets = shutdown.own(new Targets(config));
  const opener = (target: Target) => async () =>
    new Database(target, await target.profile(), { name: 'saved import', signal }, target.limits);
  const { added, unchanged, problems } = await planImport(file, {
    state,
    product: options.product ?? (config.products.size === 1 ? [...config.products.keys()][0] : undefined),
    open: (product) => targets.all.filter((target) => target.product === product).map(opener),
  });
  if (problems.length > 0) {
    const lines = problems.map(({ line, message }) => printable(`${path}:${line}: ${message}`));
    throw new CutoverError('invalid_file', lines.join('\n'), 'Nothing was imported. Correct the file, and run again.');
  }
  const dryRun = options.dryRun === true;
  await addQueries(state, added, dryRun);

  const active = new Set(tokens.list().flatMap(({ name, status }) => (status === 'active' ? name : [])));
  const owners = new Set([...added, ...unchanged].map(({ owner }) => owner));
  const ownersWithoutToken = [...owners].filter((owner) => !active.has(owner)).sort();
  const count = counted(added.length, 'saved query', 'saved queries');
  const lines = [`${dryRun ? 'Would import' : 'Imported'} ${count}; ${unchanged.length} already there.`];
  if (ownersWithoutToken.length > 0) {
    lines.push(`These owners need a token of their name to reach their queries: ${listed(ownersWithoutToken)}.`);
  }
  return {
    json: { imported: added.length, unchanged: unchanged.length, ownersWithoutToken, dryRun },
    text: lines.join('\n'),
  };
}
