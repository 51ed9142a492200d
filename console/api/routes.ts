import { calls } from './calls.ts';
import { approve, attest, checklist, mode, retire } from './checklist.ts';
import { flip, gateway } from './gateway.ts';
import { isolation } from './isolation.ts';
import { migration } from './migration.ts';
import { mismatches } from './mismatches.ts';
import { session } from './session.ts';
import { call, tools } from './tools.ts';

/** Each is `GET /console/api/NAME`. The page takes the types of their answers from here. */
export const views = { session, migration, mismatches, checklist, isolation, calls, tools, gateway };

/** Each is `POST /console/api/NAME`. */
export const changes = { attest, approve, retire, mode, call, switch: flip };
