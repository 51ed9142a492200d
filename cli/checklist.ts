import { type Checklist, checklistOf, ledgerOf } from '../decommission/checklist.ts';
import type { Subject } from '../decommission/subject.ts';
import { eventsOf } from '../streams/event-log.ts';
import { targetDigests } from '../unified-server/postgres/config.ts';
import { legacyEntry } from './config.ts';
import type { Runtime } from './runtime.ts';
import { openCatalogue } from './server.ts';
import { openPairing, stampOf } from './shims.ts';

/** Connects to nothing: all of it follows from the configuration. */
export async function subjectOf(runtime: Runtime, name: string): Promise<Subject> {
  const { config } = runtime;
  const { product, instance } = legacyEntry(config, name);
  const builtIn = openCatalogue(runtime);
  const { offered, format } = await openPairing(runtime, name, builtIn).sides();
  return {
    stamp: stampOf(config, name),
    target: `${product}/${instance}`,
    targets: targetDigests(config),
    offered,
    builtInNames: new Set((await builtIn.listTools()).map((tool) => tool.name)),
    format,
  };
}

export async function checklistFor(runtime: Runtime, name: string): Promise<Checklist> {
  const subject = await subjectOf(runtime, name);
  const ledger = await ledgerOf(eventsOf(runtime.log), subject);
  return checklistOf({ ledger, subject, settings: legacyEntry(runtime.config, name).criteria, now: Date.now() });
}
