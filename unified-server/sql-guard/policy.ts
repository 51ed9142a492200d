export interface PolicyConfig {
  schemas: readonly string[];
  allowFunctions: readonly string[];
  allowViews: readonly string[];
  denyTables: readonly string[];
  denyColumns: readonly string[];
}

export interface Qualified {
  schema: string;
  name: string;
}

/** Splits `app."Order Items".total` into its parts. Quotes are needed only around a part that holds a dot. */
export function splitName(written: string): string[] {
  return (written.match(/"(?:[^"]|"")*"|[^.]+/g) ?? []).map((part) =>
    /^".*"$/s.test(part) ? part.slice(1, -1).replaceAll('""', '"') : part.trim(),
  );
}

/**
 * What a product's configuration allows and denies. A name without a schema holds in all the product's schemas.
 * Denials ignore case, so that a slip of case never opens anything.
 */
export class Policy {
  readonly schemas: readonly string[];
  /** Lower-cased, with `null` for "any schema". */
  readonly deniedTables: { schema: string | null; table: string }[];
  readonly deniedColumns: { schema: string | null; table: string; column: string }[];
  readonly #functions: string[][];
  readonly #views: string[][];

  constructor(config: PolicyConfig) {
    const backwards = (written: string): string[] => splitName(written).reverse();
    this.schemas = config.schemas;
    this.#functions = config.allowFunctions.map(backwards);
    this.#views = config.allowViews.map(backwards);
    this.deniedTables = config.denyTables.map((written) => {
      const [table = '', schema = null] = backwards(written.toLowerCase());
      return { schema, table };
    });
    this.deniedColumns = config.denyColumns.map((written) => {
      const [column = '', table = '', schema = null] = backwards(written.toLowerCase());
      return { schema, table, column };
    });
  }

  get hasDenials(): boolean {
    return this.deniedTables.length + this.deniedColumns.length > 0;
  }

  owns(schema: string): boolean {
    return this.schemas.includes(schema) || (this.schemas.includes('*') && !isSystemSchema(schema));
  }

  allowsFunction(routine: Qualified): boolean {
    return this.#lists(this.#functions, routine);
  }

  allowsView(view: Qualified): boolean {
    return this.#lists(this.#views, view);
  }

  deniesTable(relation: Qualified): boolean {
    return this.deniedTables.some((denial) => covers(denial, relation));
  }

  /** Lower-cased. */
  deniedColumnsOf(relation: Qualified): string[] {
    return this.deniedColumns.filter((denial) => covers(denial, relation)).map(({ column }) => column);
  }

  #lists(entries: string[][], { schema, name }: Qualified): boolean {
    return entries.some(
      ([listed, where]) => listed === name && (where ? where === schema : this.owns(schema) || schema === 'pg_catalog'),
    );
  }
}

export function isSystemSchema(schema: string): boolean {
  return /^(pg_|information_schema$)/.test(schema);
}

function covers(denial: { schema: string | null; table: string }, { schema, name }: Qualified): boolean {
  return denial.table === name.toLowerCase() && (denial.schema === null || denial.schema === schema.toLowerCase());
}
