import { escapeIdentifier as quoted } from 'pg';
import { CutoverError } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import { type Answer, firstText, type ToolCall } from '../../unified-server/mcp/tool-source.ts';
import { tableOfColumns } from '../format.ts';

const MAX_TABLES = 50;
const MAX_LISTED = 1000;
const MAX_ROWS = 50;
/** Without a primary key an order takes a sort, which is cheap only on a small table. */
const MAX_SORTED_ROWS = 10_000;
const SORTABLE = /^(smallint|integer|bigint|text|character varying(\(\d+\))?|boolean|date|uuid|timestamp[\w ()]*)$/;

/** Calls one of our own tools on the product, so that its schemas and denials hold. */
export type Ask = (call: ToolCall) => Promise<Answer>;

/** A table that has rows and can be read in a total order. All names are quoted. */
export interface Sample {
  name: string;
  columns: string[];
  /** Empty where the selected columns must give the order. */
  key: string[];
  rows: number;
}

interface Description {
  columns: { name: string; type: string; denied?: boolean }[];
  constraints: { definition: string }[];
}

export async function samplesOf(ask: Ask): Promise<Sample[]> {
  const listing = await ask({ tool: 'list_tables', arguments: { limit: MAX_LISTED } });
  const tables = tableOfColumns(jsonOf(listing));
  if (!tables) {
    const message = `Cannot list the product's tables: ${firstText(listing.result)}`;
    throw new CutoverError(listing.code ?? 'internal', message, 'Check the database, and add --resume.');
  }
  const samples: Sample[] = [];
  for (const [schema, name, kind] of tables.rows as [string, string, string][]) {
    // What a view or a foreign table costs is not known.
    const sample = /^(partitioned )?table$/.test(kind) && (await sampleOf(`${quoted(schema)}.${quoted(name)}`, ask));
    if (sample && samples.push(sample) === MAX_TABLES) break;
  }
  return samples;
}

async function sampleOf(name: string, ask: Ask): Promise<Sample | undefined> {
  const described = jsonOf(await ask({ tool: 'describe_table', arguments: { table: name } })) as
    | Description
    | undefined;
  if (!described) return undefined;
  const open = described.columns.filter(({ denied }) => !denied);
  const primary = described.constraints
    .map(({ definition }) => /^PRIMARY KEY \(((?:"[^"]*"|[^")])+)\)/.exec(definition)?.[1])
    .find(Boolean);
  const parts =
    primary?.match(/(?:"[^"]*")+|[^\s,]+/g)?.map((part) => (part.startsWith('"') ? part : quoted(part))) ?? [];
  const key = parts.every((part) => open.some((column) => quoted(column.name) === part)) ? parts : [];
  const columns = open.filter(({ type }) => key.length > 0 || SORTABLE.test(type)).map((column) => quoted(column.name));
  if (columns.length === 0) return undefined;

  const enough = key.length > 0 ? MAX_ROWS : MAX_SORTED_ROWS + 1;
  const sql = `select count(*) from (select ${columns.join(', ')} from ${name} limit ${enough}) as first_rows`;
  const count = Number(tableOfColumns(jsonOf(await ask({ tool: 'query', arguments: { sql } })))?.rows[0]?.[0]);
  return count > 0 && count <= MAX_SORTED_ROWS ? { name, columns, key, rows: Math.min(count, MAX_ROWS) } : undefined;
}

function jsonOf({ outcome, result }: Answer): unknown {
  return outcome === 'ok' ? parseJson(firstText(result) ?? 'null') : undefined;
}

/** Distinct calls of `query`, taking the tables in turn. No LIMIT is past its table's end, where answers would repeat. */
export function* generatedQueries(samples: readonly Sample[]): Iterable<ToolCall> {
  const open = new Set(samples.map(statementsOn));
  while (open.size > 0) {
    for (const statements of open) {
      const next = statements.next();
      if (next.done) open.delete(statements);
      else yield { tool: 'query', arguments: { sql: next.value } };
    }
  }
}

function* statementsOn({ name, columns, key, rows }: Sample): Generator<string> {
  for (let round = 0; round < rows; round++) {
    let step = round;
    for (let width = columns.length; width > 0; width--) {
      for (let first = 0; first + width <= columns.length; first++) {
        const chosen = columns.slice(first, first + width);
        const limit = rows - (step++ % rows);
        for (const direction of ['', ' desc']) {
          const order = (key.length > 0 ? key : chosen).map((column) => column + direction);
          yield `select ${chosen.join(', ')} from ${name} order by ${order.join(', ')} limit ${limit}`;
        }
      }
    }
  }
}

/** Calls of our tools that take a table and cost little, whatever its size. */
export function* generatedTableCalls(samples: readonly Sample[]): Iterable<ToolCall> {
  for (const { name: table } of samples) yield { tool: 'describe_table', arguments: { table } };
  for (let limit = 1; limit <= MAX_ROWS; limit++) {
    for (const { name: table, key, rows } of samples) {
      if (key.length > 0 && limit <= rows) yield { tool: 'sample_rows', arguments: { table, limit } };
    }
  }
}
