import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import type { AdminDatabase } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { ownSession } from '../activity/ownership.ts';
import { adminTool, type Call } from '../tool.ts';
import { needing } from './privileges.ts';

const MAX_EXIT_WAIT_MS = 5000;

interface Signalled {
  state: string | null;
  done: boolean;
}

export const cancelQuery = adminTool({
  name: 'cancel_query',
  description: "Cancels the running statement of one of the product's sessions. The session stays.",
  input: { pid: z.int32() },
  run: async (db, { pid }, call) => {
    const { state, done } = await signal(db, call, pid, sql`pg_catalog.pg_cancel_backend(a.pid)`);
    if (!state?.startsWith('idle')) return { pid, cancelled: done };
    return { pid, cancelled: false, note: `The session is ${state}, and runs nothing. \`terminate_session\` ends it.` };
  },
});

export const terminateSession = adminTool({
  name: 'terminate_session',
  description: "Ends one of the product's sessions, rolling back its transaction.",
  input: { pid: z.int32() },
  run: async (db, { pid }, call) => {
    const waitMs = Math.min(MAX_EXIT_WAIT_MS, Math.ceil(db.limits.timeoutMs / 2));
    const { done } = await signal(db, call, pid, sql`pg_catalog.pg_terminate_backend(a.pid, ${waitMs})`);
    return {
      pid,
      terminated: done,
      ...(!done && { note: 'Its end was not seen. `list_sessions` shows whether it is still there.' }),
    };
  },
});

/** One statement both decides and signals, so no round trip lies between them in which the pid could pass to another. */
async function signal(db: AdminDatabase, call: Call, pid: number, send: Sql): Promise<Signalled> {
  const rows = await needing(
    "Grant pg_signal_backend to the role in the product's `url`. Only a superuser can signal a superuser.",
    db.command(sql`
      select a.state, ${send} as done from pg_catalog.pg_stat_activity a where a.pid = ${pid} and ${await ownSession(db, call)}`),
  );
  const [signalled] = rows.objects<Signalled>();
  if (signalled) return signalled;
  throw new CutoverError(
    'not_found',
    `This product has no session ${pid}.`,
    '`list_sessions` shows those that it has.',
  );
}
