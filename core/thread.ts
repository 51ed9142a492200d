import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';

/** Starts the module `name`, which lies beside the module at `besideUrl`, and is source or built as that one is. */
export function startThread(name: string, besideUrl: string, workerData: unknown): Worker {
  return new Worker(new URL(name + extname(besideUrl), besideUrl), { workerData });
}
