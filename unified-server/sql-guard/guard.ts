import { CutoverError, messageOf } from '../../core/errors.ts';
import type { Statement } from '../postgres/sql.ts';
import { TAKES_TYPE_NAME } from './built-ins.ts';
import { checkColumns, isAlwaysColumn } from './columns.ts';
import { type Ask, FactCache, type Grounds, joined } from './fact-cache.ts';
import type { Fact, FunctionFact, RelationFact, TypeFact } from './facts.ts';
import { referencesOfBody, schemasIn } from './function-body.ts';
import { Implied } from './implied.ts';
import { parseStatements } from './parse.ts';
import { isSystemSchema, type Policy } from './policy.ts';
import type { ReadStatement } from './read.ts';
import { keyOf, type Name, type References, referencesOf, type Source, typeUnknown } from './references.ts';
import {
  checkSetting,
  fullName,
  functionRefused,
  outside,
  type Ruling,
  ruleOnFunction,
  ruleOnRelation,
  ruleOnType,
} from './rules.ts';
import { stampsCondition } from './stamps.ts';

/** Views and functions that one statement may reach, through any number of others. */
const MAX_DEFINITIONS = 500;

type Ruled = RelationFact | FunctionFact | TypeFact;

declare const guarded: unique symbol;

/** A caller's statement that the guard has passed. Nothing else can make one, and nothing else reaches Postgres. */
export interface GuardedSql {
  readonly [guarded]: true;
  readonly text: string;
  /** The path under which its names were judged, and so the one under which it must run. */
  readonly searchPath: readonly string[];
  readonly parameterCount: number;
  readonly userCode?: 'judged' | 'unjudged';
  /** The tables and views that it names itself. */
  readonly relations: readonly RelationFact[];
  /** Set where it has passed only if this runs without an error, just before it. */
  readonly condition?: Statement;
}

type Verdict = Pick<GuardedSql, 'searchPath' | 'relations' | 'userCode'>;

interface Precedent {
  verdict: Verdict;
  grounds: Grounds;
  /** Checks the stamps of those grounds, if they have any. */
  condition?: Statement;
}

/** Judges statements by what one product's catalogue says of their names, down through views and functions. */
export class Guard {
  readonly #policy: Policy;
  readonly #facts: FactCache;
  /** A trial depends on the references and the facts alone. An entry lasts no longer than its statement is remembered. */
  readonly #precedents = new WeakMap<References, Precedent>();

  constructor(policy: Policy) {
    this.#policy = policy;
    this.#facts = new FactCache(policy);
  }

  async judge(statement: ReadStatement, ask: Ask): Promise<GuardedSql> {
    const { references, recurs } = statement;
    const earlier = this.#precedentFor(statement);
    if (earlier && (await this.#facts.hasStamps(earlier.grounds, ask))) return guardedOf(statement, earlier.verdict);
    if (earlier) this.#precedents.delete(references);

    const renewal = this.#facts.keepWarm(ask);
    if (renewal) await renewal;
    const trial = new Trial(this.#policy, this.#facts, ask);
    const { searchPath, relations } = await trial.hear(references);
    for (let due = trial.implied.takeDue(); due; due = trial.implied.takeDue()) await trial.hear(due);
    const verdict = { searchPath, relations, userCode: trial.userCode };
    const grounds = recurs && trial.grounds.reduce(joined);
    if (grounds) {
      const { places, stamps } = grounds;
      const check = places.length > 0 ? stampsCondition(places, stamps).recurring() : undefined;
      this.#precedents.set(references, { verdict, grounds, condition: check?.statement() });
    }
    return guardedOf(statement, verdict);
  }

  /** Passes a statement without a question, if one like it has just passed. It may then have a condition. */
  presume(statement: ReadStatement): GuardedSql | undefined {
    const earlier = this.#precedentFor(statement);
    return earlier && guardedOf(statement, earlier.verdict, earlier.condition);
  }

  #precedentFor({ references, recurs }: ReadStatement): Precedent | undefined {
    const earlier = recurs && this.#precedents.get(references);
    return earlier && this.#facts.isCurrent(earlier.grounds) ? earlier : undefined;
  }
}

function guardedOf({ text, references }: ReadStatement, verdict: Verdict, condition?: Statement): GuardedSql {
  const { searchPath, relations, userCode } = verdict;
  return { text, searchPath, relations, parameterCount: references.parameterCount, userCode, condition } as GuardedSql;
}

/** The judging of one statement. */
class Trial {
  userCode: GuardedSql['userCode'];
  readonly implied = new Implied();
  /** Of each hearing. */
  readonly grounds: (Grounds | undefined)[] = [];
  readonly #policy: Policy;
  readonly #facts: FactCache;
  readonly #ask: Ask;
  readonly #read = new Set<string>();

  constructor(policy: Policy, facts: FactCache, ask: Ask) {
    this.#policy = policy;
    this.#facts = facts;
    this.#ask = ask;
  }

  async hear(references: References, path?: readonly string[]): Promise<Pick<GuardedSql, 'searchPath' | 'relations'>> {
    references.settings.forEach(checkSetting);
    this.implied.meet(references.occasions);
    const { names } = references;
    const { searchPath, facts, grounds } =
      (!path && this.#facts.recall(names)) || (await this.#facts.explain(names, this.#ask, path));
    this.grounds.push(grounds);
    const relationOf = ({ relation }: Source): RelationFact | undefined =>
      relation && facts.get(keyOf(relation))?.find((fact) => fact.fact === 'relation');

    const toRead: Ruled[] = [];
    for (const [key, name] of references.names) {
      const found = facts.get(key) as Fact[];
      if (name.kind === 'field' && (found.length === 0 || isAlwaysColumn(name.name, references, relationOf))) continue;
      this.#checkName(name, found);
      for (const fact of found) {
        this.implied.note(fact);
        if (fact.fact === 'implied') continue;
        if (fact.fact === 'function' && (name.kind !== 'function' || name.name !== fact.name)) checkUnseenCall(fact);
        const ruling = this.#ruleOn(fact);
        if (ruling === 'trusted') this.userCode = 'unjudged';
        if (ruling === 'read') toRead.push(fact);
      }
    }
    checkColumns(references, relationOf, this.#policy);
    for (const fact of toRead) await this.#readDefinition(fact, path);
    return { searchPath, relations: references.sources.map(relationOf).filter((fact) => fact !== undefined) };
  }

  #checkName({ kind, schema, name }: Name, found: readonly Fact[]): void {
    if (found.length > 0 || kind === 'operator' || kind === 'keyword') return;
    // The same answer whether or not another product has such a thing.
    if (schema !== undefined && !this.#policy.owns(schema) && !isSystemSchema(schema))
      throw outside({ schema, name }, this.#policy);
    // Left to Postgres, it could come into being between the judging and the running. A type alone runs nothing.
    if (kind === 'type') return;
    const written = schema === undefined ? name : `${schema}.${name}`;
    throw new CutoverError(
      'sql_error',
      `${kind} "${written}" does not exist`,
      '`list_tables` and `search_objects` show what does.',
    );
  }

  #ruleOn(fact: Ruled): Ruling {
    if (fact.fact === 'relation') return ruleOnRelation(fact, this.#policy);
    return fact.fact === 'function' ? ruleOnFunction(fact, this.#policy) : ruleOnType(fact);
  }

  async #readDefinition(fact: Ruled, path: readonly string[] | undefined): Promise<void> {
    const key = `${path}\0${fact.definition}`;
    if (this.#read.has(key)) return;
    if (this.#read.add(key).size > MAX_DEFINITIONS) {
      const message = `The SQL reaches more than ${MAX_DEFINITIONS} views and functions.`;
      throw new CutoverError('too_large', message, 'List the outer ones in `allowViews` or `allowFunctions`.');
    }
    if (fact.fact === 'function') this.userCode ??= 'judged';
    try {
      const ownPath = fact.fact === 'function' ? fact.ownSearchPath : undefined;
      await this.hear(referencesIn(fact), ownPath === undefined ? path : schemasIn(ownPath));
    } catch (error) {
      throw reachedThrough(fact, error);
    }
  }
}

const parsed = new WeakMap<Ruled, References>();

function referencesIn(fact: Ruled): References {
  const references =
    parsed.get(fact) ??
    (fact.fact === 'function' ? referencesOfBody(fact) : referencesOf(parseStatements(fact.definition as string)));
  parsed.set(fact, references);
  return references;
}

/** These are judged by an argument, which only a plain call shows: not a field, an operator or an aggregate. */
function checkUnseenCall({ name }: FunctionFact): void {
  if (name === 'current_setting') checkSetting(undefined);
  if (TAKES_TYPE_NAME.has(name)) typeUnknown(name);
}

/** Says which view or function led to a refusal, since the caller's own SQL does not show it. */
function reachedThrough(fact: Ruled, error: unknown): unknown {
  const unreadable = !(error instanceof CutoverError) || error.code === 'syntax_error';
  if (unreadable)
    return fact.fact === 'function' ? functionRefused(fact, `cannot be checked: ${messageOf(error)}`) : error;
  if (error.outcome !== 'refused' || error.code === 'busy') return error;
  const what = { relation: 'view', function: 'function', type: 'type' }[fact.fact];
  const list = { relation: 'allowViews', function: 'allowFunctions', type: undefined }[fact.fact];
  const hint = list
    ? `If it is safe for every caller of this product, add ${fullName(fact)} to \`${list}\`.`
    : error.hint;
  return new CutoverError(error.code, `Through the ${what} ${fullName(fact)}: ${error.message}`, hint);
}
