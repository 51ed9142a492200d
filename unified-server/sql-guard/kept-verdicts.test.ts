import { setImmediate, setTimeout } from 'node:timers/promises';
import * as fc from 'fast-check';
import pg from 'pg';
import { afterEach, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { createDatabase } from '../../testing/postgres.ts';
import { Guard } from './guard.ts';
import { Policy } from './policy.ts';
import { parseRead, readStatement } from './read.ts';
import { isFailedCondition } from './stamps.ts';

const SETUP = `
  drop schema if exists app, other cascade; create schema app; create schema other;
  create table app.plain (v text, secret text); create table app.moved (v text); create table other.salaries (v text);
  create view app.lowest as select v from app.moved; create view app.middle as table app.lowest;
  create function app.first() returns text language sql stable as 'select v from app.middle';
  create view app.top as select app.first() as v`;
const CHANGES = [
  'create or replace view app.lowest as select v from other.salaries',
  'create or replace view app.lowest as select v from app.plain',
  'create or replace view app.lowest as select secret as v from app.plain',
  'create or replace view app.middle as select app.first() as v',
  'create or replace view app.middle as table app.lowest',
  `create or replace function app.first() returns text language sql stable as 'select v from other.salaries'`,
  `create or replace function app.first() returns text language sql stable as 'select v from app.plain'`,
  'alter function app.first() volatile',
  'alter function app.first() set search_path = other',
  'alter table if exists app.moved set schema other',
  'alter table if exists other.moved set schema app',
];
const STATEMENTS = ['plain', 'lowest', 'middle', 'top', 'first() v', 'other.salaries'].map(
  (source) => (n) => `select v, ${n} from ${source} where v <> '${n}'`,
);

let url;
let client;
let asked = 0;
let conditions = 0;
const RULES = {
  schemas: ['app'],
  allowFunctions: [],
  allowViews: [],
  denyTables: [],
  denyColumns: ['app.plain.secret'],
};
const policy = new Policy(RULES);

beforeAll(async () => {
  ({ url } = await createDatabase());
  client = new pg.Client(url);
  await client.connect();
  onCleanup(() => client.end());
  await client.query('set search_path = pg_catalog; set jit = off; set plan_cache_mode = force_generic_plan');
});
// So that only a check can notice a change, never the lapse of what was found.
beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => void vi.useRealTimers());

const names = new Map();
async function ask(query) {
  const { text, values } = query.statement();
  if (!names.has(text)) names.set(text, `s${names.size}`);
  asked++;
  const types = { getTypeParser: () => String };
  return (await client.query({ name: names.get(text), text, values, types, rowMode: 'array' })).rows[0][0];
}

const outcome = (guard, statement) => guard.judge(statement, ask).catch(({ code, message }) => ({ code, message }));

/** As a call does it that is going to run the statement. */
async function presumed(guard, statement) {
  const { condition, ...passed } = guard.presume(statement) ?? {};
  const isMet = () =>
    ask({ statement: () => condition }).catch((error) => void expect(isFailedCondition(error)).toBe(true));
  if (condition) conditions++;
  return passed.text && (!condition || (await isMet())) ? passed : outcome(guard, statement);
}

test('whatever was judged and changed before, a statement gets the ruling of a new guard and the parser', async () => {
  const step = fc.tuple(
    fc.option(fc.constantFrom(...CHANGES)),
    fc.subarray(STATEMENTS, { minLength: 1 }),
    fc.constantFrom(outcome, presumed),
  );
  const kinds = new Set();
  await fc.assert(
    fc.property(fc.array(step, { minLength: 3, maxLength: 6 }), async (steps) => {
      await client.query(SETUP);
      const guard = new Guard(policy);
      for (const [change, statements, rule] of steps) {
        if (change) await client.query(change);
        for (const statement of statements) {
          const expected = await outcome(new Guard(policy), parseRead(statement(0)));
          kinds.add(expected.code ?? expected.userCode ?? 'plain');
          for (let n = 0; n < 4; n++) {
            const text = expected.code ? undefined : statement(n);
            expect(await rule(guard, readStatement(statement(n)))).toEqual({ ...expected, text });
          }
        }
      }
    }),
    { seed: 1, numRuns: 25 },
  );
  expect([...kinds].sort()).toEqual(['denied', 'function_refused', 'judged', 'outside_product', 'plain']);
  expect(conditions).toBeGreaterThan(20);
});

test('a statement that recurs takes one question however deep its views are, and none without any', async () => {
  await client.query(SETUP);
  const guard = new Guard(policy);
  const questions = [];
  for (const source of ['plain', 'top']) {
    for (let n = 0; n < 5; n++) {
      asked = 0;
      await guard.judge(readStatement(`select v from ${source} limit ${n}`), ask);
    }
    questions.push(asked);
  }
  expect(questions).toEqual([0, 1]);
});

test('a table that has become a view is judged as one after a second, also once other names have renewed the cache', async () => {
  for (const between of [[], ['table moved']]) {
    await client.query(SETUP);
    const guard = new Guard(policy);
    for (let n = 0; n < 5; n++) await guard.judge(readStatement('select v from plain'), ask);
    await client.query('drop table app.plain; create view app.plain as select v, v as secret from other.salaries');
    vi.advanceTimersByTime(1000);
    for (const text of between) await guard.judge(readStatement(text), ask);
    expect((await outcome(guard, readStatement('select v from plain'))).code).toBe('outside_product');
  }
});

test('a busy cache is renewed by one question before it lapses, and what that finds lasts a second', async () => {
  await client.query(SETUP);
  const guard = new Guard(policy);
  const questions = [];
  const counted = (query) => questions[questions.push(ask(query)) - 1];
  const judge = (table) => guard.judge(parseRead(`select v from ${table}`), counted).catch(({ code }) => code);
  async function afterMs(ms, ...tables) {
    vi.advanceTimersByTime(ms);
    questions.length = 0;
    const rulings = await Promise.all(tables.map(judge));
    await Promise.all(questions);
    await setImmediate();
    return [questions.length, ...rulings.filter((ruling) => typeof ruling === 'string')];
  }
  for (let n = 0; n < 100; n++) await judge(n % 2 ? 'plain' : 'moved');
  await client.query('drop table app.plain; create view app.plain as select v, v as secret from other.salaries');
  expect(await afterMs(950, 'moved', 'moved')).toEqual([1]);
  expect((await afterMs(0, 'plain'))[1]).toBe('outside_product');
  expect(await afterMs(999, 'moved')).toEqual([0]);
  expect(await afterMs(1, 'moved')).toEqual([1]);
});

/** A guard that knew these statements, before one of their tables became a view and a second passed. */
async function lapsedGuard(texts) {
  await client.query(SETUP);
  const guard = new Guard(policy);
  for (const text of texts) await guard.judge(parseRead(text), ask);
  await client.query('drop table app.moved cascade; create view app.moved as table other.salaries');
  vi.advanceTimersByTime(1000);
  asked = 0;
  return guard;
}

const BURST = ['lower', 'upper', 'length', 'md5', 'reverse', 'initcap'].map((name) => `select ${name}(v) from plain`);

test('after a pause a lone call takes one question, and a burst two', async () => {
  for (const [texts, questions] of [
    [BURST.slice(0, 1), 1],
    [BURST, 2],
  ]) {
    const guard = await lapsedGuard(BURST);
    const passed = await Promise.all(texts.map((text) => guard.judge(parseRead(text), ask)));
    expect([passed.map(({ text }) => text), asked]).toEqual([texts, questions]);
  }
});

test.each([
  ['is answered', ask],
  ['fails', () => Promise.reject(new Error('cancelled'))],
  ['hangs', () => new Promise(() => {})],
])('a burst after a pause is judged by the catalogue as it now is, where its renewal %s', async (_, renew) => {
  const guard = await lapsedGuard([...BURST, 'table moved']);
  const never = () => new Promise(() => {});
  void guard.judge(parseRead(BURST[0]), never);
  guard.judge(parseRead(BURST[1]), renew).catch(() => {});
  const rulings = await Promise.all([BURST[2], 'table moved'].map((text) => outcome(guard, parseRead(text))));
  expect(rulings.map(({ text, code }) => text ?? code)).toEqual([BURST[2], 'outside_product']);
});

test('a renewal does not wait for the locked table of a view that was read before the pause', async () => {
  await client.query(SETUP);
  const guard = new Guard(policy);
  for (const text of [...BURST, 'table lowest']) await guard.judge(parseRead(text), ask);
  vi.advanceTimersByTime(1000);
  const migration = new pg.Client(url);
  await migration.connect();
  onTestFinished(() => migration.end());
  await migration.query('begin; lock table app.moved');
  const passed = await Promise.all(BURST.map((text) => guard.judge(parseRead(text), ask)));
  expect(passed.map(({ text }) => text)).toEqual(BURST);
  // All questions share one connection, so this one would stand behind a renewal that waits.
  await client.query('select 1');
});

test('a call whose renewal is slow has one question open at a time, so it takes one place in the queue', async () => {
  const guard = await lapsedGuard(BURST);
  const events = [];
  async function slowly(query) {
    events.push('asked');
    await setTimeout(200);
    return ask(query).finally(() => events.push('answered'));
  }
  void guard.judge(parseRead(BURST[0]), () => new Promise(() => {}));
  await guard.judge(parseRead('select btrim(v) from plain'), slowly);
  expect(events).toEqual(['asked', 'answered', 'asked', 'answered']);
});

test('calls under way when the search path changes are each judged under the path that they will run under', async () => {
  await client.query(SETUP);
  const guard = new Guard(new Policy({ ...RULES, schemas: ['*'] }));
  await guard.judge(parseRead('table moved'), ask);
  await client.query('create schema ahead; create view ahead.moved as select secret as v from app.plain');
  const texts = ['select lower(v) from moved', 'select upper(v) from moved'];
  const rulings = await Promise.all(texts.map((text) => outcome(guard, parseRead(text))));
  expect(rulings.map(({ code }) => code)).toEqual(['denied', 'denied']);
});
