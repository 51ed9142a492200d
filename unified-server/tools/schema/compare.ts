import { z } from 'zod';
import type { Database } from '../../postgres/database.ts';
import { sql } from '../../postgres/sql.ts';
import { joinNotes } from '../notes.ts';
import { relationKind } from '../relations.ts';
import { readTool } from '../tool.ts';
import { columnBody, columns, sequenceOptions } from './columns.ts';
import { shownConstraint } from './constraints.ts';
import { policyBody } from './create-table.ts';
import { createRoutine } from './definitions.ts';
import { rowSecurity } from './describe.ts';
import { differencesBetween, type Part } from './differences.ts';
import { routines } from './routines.ts';
import { bySchema, inSchemas, isTableOrView, listed, readDefinitions, relations, schemaName } from './scope.ts';
import { sequences, shownSequence } from './sequences.ts';
import { typeBody, userTypes } from './user-types.ts';

/** With `schema`, that one alone, written without its name so that it compares with a schema of another. */
function partsOf(db: Database, schema: string | undefined): Promise<Part[]> {
  // The pretty forms of an index and a trigger leave out a schema that is on the path. A function's first line never does.
  const parts = sql`
    with c as materialized (
      select c.oid, n.nspname, c.relname, c.relkind, c.relpersistence, c.reloptions, c.relrowsecurity, c.relforcerowsecurity
      from ${relations} where ${isTableOrView} and ${listed(db, schema)})
    select kind, case when ${schema === undefined} then schema end as schema, "table", name, definition from (
      select case when c.relkind in ('v', 'm') then 'view' else 'table' end, c.nspname, null::name, c.relname::text collate "C",
             concat_ws(' ', case c.relpersistence when 'u' then 'unlogged' end, ${relationKind}, 'by ' || pg_get_partkeydef(c.oid),
               'row security ' || ${rowSecurity}, (select 'with ' || string_agg(o, ', ' order by o) from unnest(c.reloptions) o),
               case when c.relkind in ('v', 'm') then 'as' || pg_get_viewdef(c.oid) end)
      from c
      union all
      select 'column', c.nspname, c.relname, a.attname, ${columnBody(db)} from c, ${columns} where a.attrelid = c.oid
      union all
      select 'constraint', c.nspname, c.relname, k.conname, pg_get_constraintdef(k.oid)
      from c join pg_constraint k on k.conrelid = c.oid where ${shownConstraint(db)}
      union all
      select 'index', c.nspname, c.relname, x.relname, concat(pg_get_indexdef(x.oid, 0, true), case when not i.indisvalid then ' -- invalid' end)
      from c join pg_index i on i.indrelid = c.oid join pg_class x on x.oid = i.indexrelid
      where not i.indisvalid or not exists (select from pg_constraint where conrelid = c.oid and conindid = x.oid and contype <> 'f')
      union all
      select 'trigger', c.nspname, c.relname, g.tgname, concat(pg_get_triggerdef(g.oid, true),
               case g.tgenabled when 'D' then ' -- disabled' when 'R' then ' -- replica' when 'A' then ' -- always' end)
      from c join pg_trigger g on g.tgrelid = c.oid and not g.tgisinternal
      union all
      select 'policy', c.nspname, c.relname, y.polname, ${policyBody} from c join pg_policy y on y.polrelid = c.oid
      union all
      select 'sequence', n.nspname, (select relname from pg_class where oid = owner.refobjid), c.relname,
             concat_ws(' ', format_type(s.seqtypid, null), ${sequenceOptions})
      from ${sequences} where ${shownSequence(db, schema)} and owner.deptype is distinct from 'i'
      union all
      select 'function', n.nspname, null, format('%s(%s)', p.proname, oidvectortypes(p.proargtypes)),
             overlay(made placing ' ' from strpos(made, prefix) for length(prefix))
      from ${routines}, lateral (select ${createRoutine} as made, format(' %I.', n.nspname) as prefix offset 0) routine
      where ${inSchemas(db, schema)}
      union all
      select 'type', n.nspname, null, t.typname, ${typeBody} from ${userTypes} where ${inSchemas(db, schema)}
    ) part (kind, schema, "table", name, definition)`;
  return readDefinitions<Part>(db, parts, schema);
}

const onlySchema = ({ schemas }: Database): string | undefined => (schemas.length === 1 ? schemas[0] : undefined);

/** The two schemas to compare, or neither where all are compared by name. */
function paired(db: Database, other: Database, here?: string, there?: string): (string | undefined)[] {
  const [ours, theirs] = [onlySchema(db), onlySchema(other)];
  if (here === undefined && there === undefined) return ours && theirs ? [ours, theirs] : [];
  return [here ?? ours ?? there, there ?? theirs ?? here];
}

function caveats(sides: Database[], isItself: boolean): string | undefined {
  const majors = new Set(sides.map(({ version }) => Math.floor(version / 10_000)));
  return joinNotes([
    isItself && 'It was compared with itself. Give `otherProduct`, `otherInstance` or `otherSchema`.',
    majors.size > 1 && 'The major versions differ, and Postgres may write the same definition differently.',
    sides.some(({ policy }) => policy.deniedTables.length > 0) && 'A denied table counts as absent from its side.',
  ]);
}

export const compareSchemas = readTool({
  name: 'compare_schemas',
  description:
    'How definitions differ from those of another product, instance or schema. Ignores partitions, column order and grants.',
  input: {
    otherProduct: z.string().optional(),
    otherInstance: z.string().optional(),
    otherSchema: schemaName,
    ...bySchema,
  },
  run: async (db, { otherProduct, otherInstance, otherSchema, schema, offset, limit }, call) => {
    const other =
      otherProduct === undefined
        ? await call.open(db.product, otherInstance ?? db.instance)
        : await call.open(otherProduct, otherInstance);
    const [ours, theirs] = paired(db, other, schema, otherSchema);
    const all = differencesBetween(await partsOf(db, ours), await partsOf(other, theirs));
    const end = offset + Math.min(limit, db.limits.maxRows);
    const side = ({ product, instance }: Database, only?: string): object => ({ product, instance, schema: only });
    return {
      here: side(db, ours),
      there: side(other, theirs),
      total: all.length,
      differences: all.slice(offset, end),
      truncated: end < all.length,
      nextOffset: end < all.length ? end : undefined,
      note: caveats([db, other], db.product === other.product && db.instance === other.instance && ours === theirs),
    };
  },
});
