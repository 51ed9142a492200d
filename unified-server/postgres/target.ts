import { setTimeout } from 'node:timers/promises';
import { digestOfText } from '../../core/digest.ts';
import { isComputing, isOverworked } from '../../core/overwork.ts';
import { Guard } from '../sql-guard/guard.ts';
import { Policy } from '../sql-guard/policy.ts';
import { Batches } from './batches.ts';
import { ColumnTypes } from './column-types.ts';
import type { Limits, ProductConfig } from './config.ts';
import { cellsOf } from './data-row.ts';
import { type Borrower, Pool } from './pool.ts';
import { productSchemas, searchPath } from './search-path.ts';
import { type Sql, sql } from './sql.ts';
import type { DatabaseAddress } from './url.ts';

const PROFILE_MS = 5000;
const IDENTITY_MS = 60_000;
/** Another product's call waits for the answer, so a dead or busy target must not hold it for long. */
const IDENTITY_WAIT_MS = 2000;

/** Which database a URL leads to, and as whom. A standby has the identity of its primary. */
export interface Identity {
  oid: string;
  database: string;
  role: string;
}

/** What has to be asked of the database before a tool can run. */
export interface Profile {
  /** As `server_version_num`, such as 170004. */
  version: number;
  schemas: string[];
  searchPath: string[];
}

/** One instance of one product. Nothing here is shared with another target, even one on the same database. */
export class Target {
  readonly product: string;
  readonly instance: string;
  readonly config: ProductConfig;
  readonly address: DatabaseAddress;
  readonly limits: Limits;
  /** Marks our sessions in `pg_stat_activity` as this target's. */
  readonly applicationName: string;
  readonly pool: Pool;
  readonly batches: Batches;
  readonly policy: Policy;
  readonly guard: Guard;
  readonly types = new ColumnTypes();
  #profile: Profile | undefined;
  #loading: Promise<Profile> | undefined;
  #loadedAt = 0;
  #identity: { answer: Promise<Identity | undefined>; until: number } | undefined;

  constructor(product: string, instance: string, config: ProductConfig, address: DatabaseAddress, limits: Limits) {
    this.product = product;
    this.instance = instance;
    this.config = config;
    this.address = address;
    this.limits = limits;
    this.applicationName = applicationNameOf(product, instance);
    this.pool = new Pool(`${product}/${instance}`, address, this.applicationName, limits);
    this.batches = new Batches(this.pool, { isOverworked, isComputing });
    this.policy = new Policy(config);
    this.guard = new Guard(this.policy);
  }

  /** Only the first call waits for it. Later ones get the last known, and renew it for those after them. */
  profile(): Profile | Promise<Profile> {
    if (this.#profile && performance.now() - this.#loadedAt < PROFILE_MS) return this.#profile;
    this.#loading ??= this.#load().finally(() => {
      this.#loading = undefined;
      this.#loadedAt = performance.now();
    });
    // A list of all schemas must be current, since a listing would otherwise miss a new one.
    if (!this.#profile || this.config.schemas.includes('*')) return this.#loading;
    this.#loading.catch(() => {});
    return this.#profile;
  }

  /** Unset where the database does not answer in time. */
  identity(): Promise<Identity | undefined> {
    if (this.#identity && performance.now() < this.#identity.until) return this.#identity.answer;
    const asking = this.#ask<Identity>(sql`
      select pg_catalog.json_build_object('oid', oid::text, 'database', datname, 'role', session_user)
      from pg_catalog.pg_database where datname = pg_catalog.current_database()`).catch(() => undefined);
    const answer = Promise.race([asking, setTimeout(IDENTITY_WAIT_MS, undefined, { ref: false })]);
    const known = { answer, until: performance.now() + PROFILE_MS };
    this.#identity = known;
    asking.then((identity) => {
      if (identity) Object.assign(known, { answer: asking, until: performance.now() + IDENTITY_MS });
    });
    return answer;
  }

  async #load(): Promise<Profile> {
    const schemas = productSchemas(this.config.schemas);
    this.#profile = await this.#ask<Profile>(sql`
      select pg_catalog.json_build_object(
        'version', pg_catalog.current_setting('server_version_num')::int,
        'schemas', ${schemas}, 'searchPath', ${searchPath(schemas)})`);
    return this.#profile;
  }

  /** The one JSON cell of a query that no caller is charged for. */
  async #ask<Answer>(query: Sql): Promise<Answer> {
    const borrower: Borrower = { name: '' };
    const read = {
      statement: query.statement(),
      searchPath: this.#profile?.searchPath ?? [],
      rows: 1,
      maxBytes: 2 ** 24,
    };
    const { rows } = await this.batches.read(borrower, read);
    return JSON.parse(rows.flatMap(cellsOf)[0] as string) as Answer;
  }
}

/** Postgres keeps 63 ASCII characters of the name, so any other ends in a digest that tells it from its like. */
function applicationNameOf(product: string, instance: string): string {
  const name = `cutover:${product}/${instance}`;
  return /^[ -~]{1,63}$/.test(name)
    ? name
    : `${name.replace(/[^ -~]/g, '_').slice(0, 50)}~${digestOfText(name).slice(0, 12)}`;
}
