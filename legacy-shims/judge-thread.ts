// The thread on which a shim's large answers are judged, one at a time.
import { parentPort, workerData } from 'node:worker_threads';
import { canonicalJson, parseJson } from '../core/json.ts';
import { loadModule, type ModuleFile } from '../core/module-file.ts';
import { type Hearing, rulingOn } from '../parity/ruling.ts';
import type { Posted } from './judge.ts';
import { presetOf } from './presets/index.ts';
import type { Preset } from './presets/preset.ts';

const { shim, dialect, file } = workerData;
const preset = file ? ownPreset(file, dialect.preset) : presetOf(shim, dialect, new Map());

parentPort?.on('message', (posted: Posted) => {
  const hearing = parseJson(posted.hearing) as Hearing;
  if (hearing.found.candidate) hearing.found.candidate.answer.columnTypes = posted.columnTypes;
  parentPort?.postMessage(canonicalJson(rulingOn(hearing, preset)));
});

/** Functions cannot be sent to a thread, so the module is loaded again. Its verdicts are stamped with the first load's digest. */
function ownPreset({ path, digest }: ModuleFile, name: string): Preset {
  const loaded = loadModule(path);
  if (loaded.file.digest !== digest) throw new Error(`${path} has changed since the server started. Restart it.`);
  return (loaded.exported as { presets: Record<string, Preset> }).presets[name] as Preset;
}
