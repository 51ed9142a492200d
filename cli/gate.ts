import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CutoverError } from '../core/errors.ts';
import type { Dossier } from '../decommission/dossier.ts';
import { Gate } from '../decommission/gate.ts';
import { Routes } from '../legacy-shims/routes.ts';
import { waiversIn } from '../parity/waivers/file.ts';
import { expiresAt } from '../parity/waivers/waiver.ts';
import type { Principal } from '../unified-server/access/principal.ts';
import { harnessContext, type ToolSource } from '../unified-server/mcp/tool-source.ts';
import { targetDigests } from '../unified-server/postgres/config.ts';
import { bookkeeperOf } from './bookkeeping.ts';
import { openCatalogue } from './catalogue.ts';
import { dossierMarkdown } from './checklist-report.ts';
import { legacyEntry } from './config.ts';
import type { Terminal } from './invocation.ts';
import type { Runtime } from './runtime.ts';
import { openPairing, stampOf, waiverSource } from './shims.ts';

/** Connects to no database or legacy server: all that it knows of them follows from the configuration. */
export function openGate(runtime: Runtime, name: string, builtIn: ToolSource = openCatalogue(runtime)): Gate {
  const { config, log, state } = runtime;
  const { product, instance, preset, mapping, criteria } = legacyEntry(config, name);
  const pairing = openPairing(runtime, name, builtIn);
  const describe = async () => {
    const { offered, format } = await pairing.sides();
    const builtInNames = new Set((await builtIn.listTools(harnessContext())).map((tool) => tool.name));
    const dialect = { preset, mapping };
    return { target: `${product}/${instance}`, targets: targetDigests(config), offered, format, builtInNames, dialect };
  };
  let described: ReturnType<typeof describe> | undefined;

  return new Gate(name, {
    async subject() {
      described ??= describe();
      const fixed = await described;
      const waivers = waiversIn(waiverSource(config, name));
      const expiries = Object.fromEntries(waivers.map((waiver) => [waiver.name, expiresAt(waiver)]));
      return {
        ...fixed,
        stamp: stampOf(config, name, waivers),
        waivers: expiries,
        ownCriteria: config.extensions.criteria,
      };
    },
    settings: criteria,
    bookkeeper: bookkeeperOf(runtime),
    log,
    routes: new Routes(state, log),
    file: (dossier) => fileDossier(dossier, join(config.dataDir, 'dossiers')),
  });
}

/** An operator is whoever holds the token, so no argument can name one. */
export function operatorOf({ tokens }: Runtime, { environment }: Terminal): Principal {
  const principal = tokens.authenticate(environment.CUTOVER_TOKEN ?? '');
  if (principal) return principal;
  const hint = 'Set it to your own token, created with `--scope operator` and a grant of this product.';
  throw new CutoverError('unauthenticated', 'CUTOVER_TOKEN does not hold a valid token.', hint);
}

async function fileDossier(dossier: Dossier, folder: string): Promise<string[]> {
  const stem = join(folder, `${dossier.subject.stamp.shim}-${dossier.decidedAt.replace(/[-:.]/g, '')}`);
  await mkdir(folder, { recursive: true });
  await writeFile(`${stem}.json`, `${JSON.stringify(dossier, null, 2)}\n`, { flush: true });
  await writeFile(`${stem}.md`, await dossierMarkdown(dossier), { flush: true });
  return [`${stem}.json`, `${stem}.md`];
}
