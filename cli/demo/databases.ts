import { once } from 'node:events';
import type { Worker } from 'node:worker_threads';
import { startThread } from '../../core/thread.ts';
import { billingData } from './billing-data.ts';
import { billingPaging, billingReads } from './billing-queries.ts';
import { distinctQueries, type QueryShape } from './query-shapes.ts';
import { storeData } from './store-data.ts';
import { storePaging, storeReads } from './store-queries.ts';

export type DemoProductName = 'shop' | 'outlet' | 'billing';

export interface DemoProduct {
  name: DemoProductName;
  schema: string;
  url: string;
}

export interface DemoDatabases {
  products: DemoProduct[];
  stop(): Promise<void>;
}

interface Definition {
  schema: string;
  data: string;
  reads: QueryShape[];
  paging: QueryShape[];
}

const store = { schema: 'app', reads: storeReads, paging: storePaging };

/** `shop` and `outlet` differ only in their rows, so a wrong connection gives a plausible answer. */
const definitions: Record<DemoProductName, Definition> = {
  shop: { ...store, data: storeData({ seed: 0.17, prefix: 'SH', priceFactor: 1 }) },
  outlet: { ...store, data: storeData({ seed: 0.53, prefix: 'OU', priceFactor: 0.6 }) },
  billing: { schema: 'billing', data: billingData, reads: billingReads, paging: billingPaging },
};

/** Distinct reads that the legacy guard lets through. Each has rows, in a fixed order. */
export function readQueries(product: DemoProductName, count: number, seed = 1): string[] {
  return distinctQueries(definitions[product].reads, count, `${product} ${seed}`);
}

/** The same, but each pages with `OFFSET`, which the legacy guard refuses. */
export function pagingQueries(product: DemoProductName, count: number, seed = 1): string[] {
  return distinctQueries(definitions[product].paging, count, `${product} ${seed}`);
}

/**
 * Starts each product's database in a thread of its own, and reports each as it becomes ready. PGlite blocks while
 * it runs a statement, and a thread, unlike a child process, cannot outlive a parent that is killed meanwhile.
 */
export async function startDemoDatabases(onProgress?: (ready: DemoProduct) => void): Promise<DemoDatabases> {
  const workers: Worker[] = [];
  const stop = async (): Promise<void> => {
    await Promise.all(workers.map((worker) => worker.terminate()));
  };
  const start = async (name: DemoProductName): Promise<DemoProduct> => {
    const { schema, data } = definitions[name];
    const worker = startThread('database-worker', import.meta.url, data);
    workers.push(worker);
    const [url] = await once(worker, 'message');
    const product = { name, schema, url };
    onProgress?.(product);
    return product;
  };

  try {
    return { products: await Promise.all((Object.keys(definitions) as DemoProductName[]).map(start)), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
