import { Worker } from 'node:worker_threads';

/** Starts the module `name`, given without its extension, which lies beside the module at `besideUrl`. */
export function startThread(name: string, besideUrl: string, workerData: unknown): Worker {
  if (besideUrl.endsWith('.js')) return new Worker(new URL(`${name}.js`, besideUrl), { workerData });

  // Tests run this from source, and Node 20 needs a loader to start a thread from TypeScript.
  const entry = JSON.stringify(new URL(`${name}.ts`, besideUrl));
  const load = `import('tsx/esm/api').then((tsx) => { tsx.register(); return import(${entry}); })`;
  return new Worker(load, { eval: true, workerData });
}
