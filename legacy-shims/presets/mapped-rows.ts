import { isObject } from '../../core/json.ts';
import { type Table, tableOfObjects } from '../../parity/format.ts';
import { type Answer, textResult } from '../../unified-server/mcp/tool-source.ts';
import type { RowShape } from '../mapping.ts';
import type { Driver } from '../values/driver.ts';
import { nodePostgres } from '../values/node-postgres.ts';
import { lastNameWins, oldRows } from './old-rows.ts';
import { objectsOf, type TypedRows, whole } from './our-tools.ts';

export function driverOf(shape: RowShape | undefined): Driver | undefined {
  return shape?.values === 'node-postgres' ? nodePostgres : undefined;
}

function valueAt(json: unknown, path: string | undefined): unknown {
  return (path?.split('.') ?? []).reduce((value, key) => (isObject(value) ? value[key] : undefined), json);
}

function withValue(json: unknown, path: string | undefined, value: unknown): unknown {
  const put = (within: unknown, [key, ...deeper]: string[]): unknown => {
    const object = isObject(within) ? within : {};
    return key === undefined ? value : { ...object, [key]: put(object[key], deeper) };
  };
  return put(json, path?.split('.') ?? []);
}

/** Arrays that come without names are known by their places. */
const placesOf = (cells: readonly unknown[]): string[] => cells.map((_, index) => String(index + 1));

export function writeRows(ours: TypedRows, shape: RowShape): Pick<Answer, 'result' | 'columnTypes'> {
  const table = shape.truncatedKey ? ours : whole(ours);
  const asObjects = shape.shape === 'objects';
  const { names, rows, columnTypes } = oldRows(asObjects ? lastNameWins(table) : table, driverOf(shape));
  const beside = [
    [shape.columnsKey, table.columns.map(({ name }) => name)],
    [shape.countKey, rows.length],
    [shape.truncatedKey, table.truncated],
  ] as const;
  let json = withValue(undefined, shape.key, asObjects ? objectsOf(names, rows) : rows);
  for (const [path, value] of beside) if (path) json = withValue(json, path, value);
  const types = [...columnTypes.values()];
  const byPlace = new Map(placesOf(types).map((place, index) => [place, types[index] as string]));
  return {
    result: textResult(JSON.stringify(json)),
    columnTypes: asObjects || shape.columnsKey ? columnTypes : byPlace,
  };
}

export function readRows(json: unknown, shape: RowShape): Table | undefined {
  const rows = valueAt(json, shape.key);
  const names = shape.columnsKey && valueAt(json, shape.columnsKey);
  const table = shape.shape === 'objects' ? tableOfObjects(rows) : tableOfArrays(rows, names);
  if (!table) return undefined;
  const rest = withValue(json, shape.key, undefined);
  // A count that is right says nothing that the rows do not.
  const counted = shape.countKey !== undefined && valueAt(json, shape.countKey) === table.rows.length;
  return {
    ...table,
    truncated: shape.truncatedKey !== undefined && valueAt(json, shape.truncatedKey) === true,
    rest: counted ? withValue(rest, shape.countKey, '(the number of rows)') : rest,
  };
}

function tableOfArrays(rows: unknown, names: unknown): Table | undefined {
  if (!Array.isArray(rows) || !rows.every(Array.isArray)) return undefined;
  const columns = Array.isArray(names) ? names.map(String) : placesOf(rows[0] ?? []);
  if (rows.some((row) => row.length !== columns.length)) return undefined;
  return { columns, positional: true, rows, truncated: false };
}
