/** Of a long definition, only this much is shown, from just before the first character that differs. */
const EXCERPT = 300;
const LEAD = 60;

/** One thing in a schema. `schema` is null where two schemas of different names are compared. */
export interface Part {
  kind: string;
  schema: string | null;
  table: string | null;
  name: string;
  definition: string;
}

export interface Difference {
  change: 'only_here' | 'only_there' | 'differs';
  kind: string;
  schema?: string;
  table?: string;
  name: string;
  here?: string;
  there?: string;
}

const keyOf = ({ schema, table, name, kind }: Omit<Part, 'definition'>): string =>
  [schema, table ?? name, table === null ? '' : name, kind].join('\0');

function excerpt(text: string | undefined, other = ''): string | undefined {
  if (text === undefined || text.length <= EXCERPT) return text;
  let same = 0;
  while (same < text.length && text[same] === other[same]) same++;
  const start = Math.max(0, same - LEAD);
  return `${start > 0 ? '…' : ''}${text.slice(start, start + EXCERPT)}${start + EXCERPT < text.length ? '…' : ''}`;
}

/** What differs, table by table. A table or view that one side lacks is one difference, not one for each of its parts. */
export function differencesBetween(here: readonly Part[], there: readonly Part[]): Difference[] {
  const ours = new Map(here.map((part) => [keyOf(part), part]));
  const theirs = new Map(there.map((part) => [keyOf(part), part]));
  const onBothSides = (schema: string | null, name: string): boolean =>
    ['table', 'view'].some((kind) =>
      [ours, theirs].every((side) => side.has(keyOf({ schema, table: null, name, kind }))),
    );

  return [...new Map([...theirs, ...ours])]
    .filter(([key]) => ours.get(key)?.definition !== theirs.get(key)?.definition)
    .filter(([, { schema, table }]) => table === null || onBothSides(schema, table))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, { kind, schema, table, name }]) => {
      const [a, b] = [ours.get(key)?.definition, theirs.get(key)?.definition];
      const change = a === undefined ? 'only_there' : b === undefined ? 'only_here' : 'differs';
      const place = { schema: schema ?? undefined, table: table ?? undefined };
      return { change, kind, ...place, name, here: excerpt(a, b), there: excerpt(b, a) };
    });
}
