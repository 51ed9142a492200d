import { setFlagsFromString } from 'node:v8';

/**
 * Only the WebAssembly function with this index may be optimised, and the first is an import. Node 24 would take 550 MB
 * to optimise the SQL grammar, which is one huge function.
 */
const OPTIMISE_NO_WASM = '--wasm-tier-up-filter=0';
const OPTIMISE_ALL_WASM = '--wasm-tier-up-filter=-1';

let isTuned = false;

/** Only for a process that is ours, and before anything else is loaded. */
export function tuneV8(): void {
  isTuned = true;
  setFlagsFromString(OPTIMISE_NO_WASM);
  // Counting calls for it costs the SQL parser more than it saves.
  setFlagsFromString('--no-wasm-inlining');
  // V8 otherwise takes some objects of a call for long-lived, and they keep the whole call until a major collection.
  setFlagsFromString('--no-allocation-site-pretenuring');
}

/** The WebAssembly functions that first run within `run` are optimised once hot. Only the thread that tuned V8 runs it. */
export function allowOptimising(run: () => void): void {
  if (!isTuned) return;
  setFlagsFromString(OPTIMISE_ALL_WASM);
  try {
    run();
  } finally {
    setFlagsFromString(OPTIMISE_NO_WASM);
  }
}
