// The thread that holds one product's database. It is given the SQL that fills it, and answers with its URL.
import { parentPort, workerData } from 'node:worker_threads';
import { PGlite } from '@electric-sql/pglite';
import { servePglite } from './pglite-server.ts';

// PGlite would otherwise take the host's time zone, which changes the generated dates and how they print.
const db = await PGlite.create({ startParams: [...PGlite.defaultStartParams, '-c', 'timezone=UTC'] });
await db.exec(workerData);
await db.exec('analyze');
parentPort?.postMessage(await servePglite(db));
