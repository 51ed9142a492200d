import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import { sql } from '../../postgres/sql.ts';
import { ownSession } from '../activity/sessions.ts';
import { adminTool } from '../tool.ts';

export const terminateSession = adminTool({
  name: 'terminate_session',
  description: "Ends one of the product's sessions, rolling back its transaction.",
  input: { pid: z.int32() },
  run: async (db, { pid }) => {
    const rows = await db.command(sql`
      select a.pid, pg_terminate_backend(a.pid) as terminated from pg_stat_activity a where a.pid = ${pid} and ${ownSession(db)}`);
    if (rows.length > 0) return rows;
    throw new CutoverError(
      'not_found',
      `This product has no session ${pid}.`,
      '`list_sessions` shows those that it has.',
    );
  },
});
