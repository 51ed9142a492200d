import type { ColumnRef, FuncCall, JoinExpr, Node, RangeVar, SelectStmt, TypeName } from 'libpg-query';
import { CutoverError } from '../../core/errors.ts';
import { TAKES_TYPE_NAME } from './built-ins.ts';
import { MAX_SQL_DEPTH, parseStatements, tooDeep } from './parse.ts';
import {
  isType,
  literalOf,
  mayBeCast,
  noteOccasions,
  type Occasion,
  olderCallOf,
  outputNames,
  stringOf,
  strings,
  withoutIdleStar,
} from './syntax.ts';

/** Tables, subqueries and WITH queries in one statement. */
const MAX_SOURCES = 2000;

/**
 * A name that the catalogue must explain. A `field` is the `f` of `t.f` or `(x).f`,
 * which Postgres reads as the call `f(t)` where there is no such column.
 * A `keyword` is syntax to the parser, and the name of a function to an older Postgres.
 */
export interface Name {
  kind: 'relation' | 'function' | 'field' | 'keyword' | 'operator' | 'type';
  schema?: string;
  name: string;
}

/** Something in a FROM clause. */
export interface Source {
  /** What qualifies its columns. Unset where Postgres makes the name up. */
  alias?: string;
  relation?: Name;
  /** Its columns are reached under other names, or matched without being named. */
  obscured: boolean;
  /** Columns that a subquery or a WITH query surely has. */
  columns?: string[];
  scope: Scope;
}

export interface Scope {
  parent?: Scope;
  /** The WITH queries that a name here can mean, with columns that they surely have. */
  ctes?: ReadonlyMap<string, string[]>;
}

export interface ColumnUse {
  qualifier?: string;
  /** Unset for `*`. */
  name?: string;
  scope: Scope;
}

/** All that a statement reaches, by its syntax alone. */
export interface References {
  /** By `keyOf`. */
  names: Map<string, Name>;
  sources: Source[];
  columns: ColumnUse[];
  /** What each field is taken from: a qualifier, or `undefined` for an expression. */
  fields: Map<string, Set<string | undefined>>;
  /** The settings read. `undefined` stands for one whose name is computed. */
  settings: (string | undefined)[];
  /** A literal's value was read, so a statement with other literals may reach something else. */
  dependsOnLiterals: boolean;
  occasions: Set<Occasion>;
  parameterCount: number;
}

/** Where in a tree a node is. */
interface Place {
  scope: Scope;
  depth: number;
  /** Inside a join that renames or matches columns wholesale. */
  obscured: boolean;
}

/** Nodes that hold no name and no further node. */
const LEAVES = new Set(['A_Const', 'String', 'Integer', 'Float', 'Boolean', 'BitString', 'A_Star']);
const NAMED_SOURCES = new Set(['RangeSubselect', 'RangeFunction', 'RangeTableFunc', 'JsonTable']);
const NOT_NODES = new Set(['fromClause', 'withClause', 'larg', 'rarg']);

export function keyOf({ kind, schema, name }: Name): string {
  return `${kind}\0${schema ?? ''}\0${name}`;
}

export function notARead(what: string): CutoverError {
  const hint = 'Send one SELECT, VALUES, TABLE, EXPLAIN or SHOW statement that only reads.';
  return new CutoverError('not_a_read', `${what} is not allowed: this tool only reads.`, hint);
}

export function typeUnknown(routine: string): never {
  const message = `${routine} runs the checks of a type, so it needs the type's name as a plain literal.`;
  throw new CutoverError('function_refused', message, `Write it as ${routine}(value, 'integer').`);
}

/** `CreateTableAsStmt` reads as `CREATE TABLE AS`. */
export function statementWords(type: string): string {
  const words = type.replace(/^Variable|Stmt$/g, '').replace(/(?<=.)[A-Z]/g, ' $&');
  return words === 'Transaction' ? 'Transaction control' : words.toUpperCase();
}

/** Walks syntax trees, and refuses any part that writes or locks. It keeps its own stack, since trees can be deep. */
export function referencesOf(trees: readonly unknown[]): References {
  return new Walk(trees).found;
}

class Walk {
  readonly found: References = {
    names: new Map(),
    sources: [],
    columns: [],
    fields: new Map(),
    settings: [],
    dependsOnLiterals: false,
    occasions: new Set(),
    parameterCount: 0,
  };
  /** What is still to be visited, and where each is. */
  readonly #nodes: object[] = [];
  readonly #places: Place[] = [];
  #sourceCount = 0;

  constructor(trees: readonly unknown[]) {
    for (const tree of trees) this.#push(tree, { scope: {}, depth: 0, obscured: false });
    for (let place = this.#places.pop(); place; place = this.#places.pop()) {
      if (place.depth > MAX_SQL_DEPTH) throw tooDeep();
      const node = this.#nodes.pop() as Record<string, unknown>;
      for (const key in node) {
        const value = node[key];
        if (typeof value !== 'object') continue;
        if (!isType(key)) this.#enterField(key, value, place);
        else if (key === 'ColumnRef') this.#column(value as ColumnRef, place);
        else if (key === 'RangeVar') this.#relation(value as RangeVar, place);
        else if (!LEAVES.has(key)) this.#enter(key, value, place);
      }
    }
  }

  #push(node: unknown, place: Place): void {
    if (Array.isArray(node)) for (const member of node) this.#push(member, place);
    else if (typeof node === 'object' && node !== null) {
      this.#nodes.push(node);
      this.#places.push(place);
    }
  }

  #enterField(key: string, value: unknown, place: Place): void {
    switch (key) {
      case 'useOp':
        this.#add('operator', value as Node[]);
        break;
      case 'typeName':
        this.#add('type', (value as TypeName).names);
        break;
      case 'indirection':
        for (const name of strings(value as Node[])) this.#field(name, undefined);
        break;
      case 'startOffset':
      case 'endOffset':
        if (mayBeCast(value as Node)) this.found.occasions.add('assignment');
    }
    this.#push(value, place);
  }

  #enter(key: string, value: unknown, outer: Place): void {
    const place = { scope: outer.scope, depth: outer.depth + 1, obscured: outer.obscured };
    // Like a column or a table, an entry of a select list gives Postgres no occasion for a call.
    if (key === 'ResTarget') {
      this.#push(value, place);
      return;
    }
    // biome-ignore lint/suspicious/noExplicitAny: the key says which node this is, which the tree's types cannot express.
    const node = value as any;
    const keyword = olderCallOf(key, node);
    if (keyword) this.#name({ kind: 'keyword', name: keyword });
    noteOccasions(key, node, this.found.occasions);
    switch (key) {
      case 'SelectStmt':
        this.#select(node, place);
        return;
      case 'JoinExpr':
        this.#join(node, place);
        return;
      case 'FuncCall':
        this.#call(node, place);
        break;
      case 'RangeTableSample':
        this.#add('function', node.method);
        break;
      case 'A_Expr':
        if (!node.kind.includes('BETWEEN')) this.#add('operator', node.name);
        else for (const name of ['<', '<=', '>', '>=']) this.#name({ kind: 'operator', name });
        break;
      case 'SubLink':
        if (node.subLinkType === 'EXISTS_SUBLINK' && node.subselect.SelectStmt) {
          this.#push({ SelectStmt: withoutIdleStar(node.subselect.SelectStmt) }, outer);
          return;
        }
        if (node.operName) this.#add('operator', node.operName);
        else if (node.testexpr) this.#name({ kind: 'operator', name: '=' });
        break;
      case 'CaseExpr':
        if (node.arg) this.#name({ kind: 'operator', name: '=' });
        break;
      case 'TypeName':
        this.#add('type', node.names);
        break;
      case 'ParamRef':
        this.found.parameterCount = Math.max(this.found.parameterCount, node.number ?? 0);
        break;
      case 'ReturnStmt':
        break;
      default:
        if (key.endsWith('Stmt')) throw notARead(statementWords(key));
        if (NAMED_SOURCES.has(key)) {
          const columns = outputNames(node.subquery, node.alias?.colnames);
          this.#source({ alias: node.alias?.aliasname, obscured: true, columns }, place);
        }
    }
    this.#push(value, place);
  }

  #select(select: SelectStmt, { scope: parent, depth }: Place): void {
    if (select.intoClause) throw notARead('SELECT INTO, which creates a table,');
    if (select.lockingClause) throw notARead('Locking rows with FOR UPDATE or FOR SHARE');
    const ctes = (select.withClause?.ctes ?? []).flatMap((cte) =>
      'CommonTableExpr' in cte ? [cte.CommonTableExpr] : [],
    );
    const named = ctes.map((cte) => [cte.ctename as string, outputNames(cte.ctequery, cte.aliascolnames)] as const);
    const all = named.length > 0 ? new Map(named) : undefined;
    let before = parent;
    for (const [index, cte] of ctes.entries()) {
      this.#count();
      // Without RECURSIVE a query sees only those before it, so its own name still means the table.
      this.#push(cte, { scope: select.withClause?.recursive ? { parent, ctes: all } : before, depth, obscured: false });
      before = { parent: before, ctes: new Map(named.slice(index, index + 1)) };
    }
    const place = { scope: { parent, ctes: all }, depth, obscured: false };
    this.#push(select.fromClause, place);
    // The two sides of a set operation come without the wrapper that names their type.
    for (const side of [select.larg, select.rarg]) if (side) this.#push({ SelectStmt: side }, place);
    for (const key in select) if (!NOT_NODES.has(key)) this.#push(select[key as keyof SelectStmt], place);
  }

  #relation({ schemaname: schema, relname, alias }: RangeVar, place: Place): void {
    const name = relname as string;
    let scope: Scope | undefined = schema === undefined ? place.scope : undefined;
    while (scope && !scope.ctes?.has(name)) scope = scope.parent;
    const relation = scope ? undefined : this.#name({ kind: 'relation', schema, name });
    const columns = alias?.colnames ? strings(alias.colnames) : scope?.ctes?.get(name);
    const obscured = alias?.colnames !== undefined || place.obscured;
    this.#source({ alias: alias?.aliasname ?? name, relation, obscured, columns }, place);
  }

  #join(join: JoinExpr, place: Place): void {
    for (const alias of [join.alias, join.join_using_alias]) {
      if (alias) this.#source({ alias: alias.aliasname, obscured: true }, place);
    }
    if (join.isNatural || join.usingClause) this.#name({ kind: 'operator', name: '=' });
    for (const name of strings(join.usingClause)) this.found.columns.push({ name, scope: place.scope });
    const obscured = place.obscured || join.isNatural || join.alias !== undefined;
    this.#push([join.larg, join.rarg, join.quals], { scope: place.scope, depth: place.depth, obscured });
  }

  #column({ fields = [] }: ColumnRef, { scope }: Place): void {
    const name = stringOf(fields.at(-1));
    const qualifier = stringOf(fields.at(-2));
    this.found.columns.push({ qualifier, name, scope });
    if (qualifier !== undefined && name !== undefined) this.#field(name, qualifier);
  }

  #field(name: string, qualifier: string | undefined): void {
    const qualifiers = this.found.fields.get(name);
    if (qualifiers) qualifiers.add(qualifier);
    else {
      this.#name({ kind: 'field', name });
      this.found.fields.set(name, new Set<string | undefined>().add(qualifier));
    }
  }

  #call({ funcname, args = [] }: FuncCall, place: Place): void {
    const { name } = this.#add('function', funcname);
    if (name === 'current_setting') this.found.settings.push(literalOf(args[0]));
    else if (TAKES_TYPE_NAME.has(name))
      this.#push(parseStatements(`select null::${literalOf(args[1]) ?? typeUnknown(name)}`), place);
    else return;
    this.found.dependsOnLiterals = true;
  }

  #source({ alias, relation, obscured, columns }: Omit<Source, 'scope'>, { scope }: Place): void {
    this.#count();
    this.found.sources.push({ alias, relation, obscured, columns, scope });
  }

  #count(): void {
    if (++this.#sourceCount <= MAX_SOURCES) return;
    throw new CutoverError('too_large', `The SQL has more than ${MAX_SOURCES} tables and subqueries.`, 'Split it up.');
  }

  #add(kind: Name['kind'], parts: Node[] | undefined): Name {
    const [name = '', schema] = strings(parts).reverse();
    return this.#name({ kind, schema, name });
  }

  #name(name: Name): Name {
    this.found.names.set(keyOf(name), name);
    return name;
  }
}
