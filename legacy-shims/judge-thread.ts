// The thread on which a shim's large answers are judged, one at a time.
import { parentPort, workerData } from 'node:worker_threads';
import { canonicalJson, parseJson } from '../core/json.ts';
import { type Hearing, rulingOn } from '../parity/ruling.ts';
import type { Posted } from './judge.ts';
import { presetOf } from './presets/index.ts';

const preset = presetOf(workerData.shim, workerData.dialect);

parentPort?.on('message', (posted: Posted) => {
  const hearing = parseJson(posted.hearing) as Hearing;
  if (hearing.found.candidate) hearing.found.candidate.answer.columnTypes = posted.columnTypes;
  parentPort?.postMessage(canonicalJson(rulingOn(hearing, preset)));
});
