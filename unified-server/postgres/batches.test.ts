import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { isOverworked } from '../../core/overwork.ts';
import { onCleanup } from '../../testing/cleanup.ts';
import { compute } from '../../testing/compute.ts';
import { createDatabase, startPgBouncer } from '../../testing/postgres.ts';
import { Batches } from './batches.ts';
import { DEFAULT_LIMITS } from './config.ts';
import { cellsOf } from './data-row.ts';
import { Pool } from './pool.ts';
import { databaseUrl } from './url.ts';

const PATIENCE = { timeout: 20_000 };
const ann = { name: 'ann' };
let database;

beforeAll(async () => {
  database = await createDatabase(`
    create schema one; create table one.marks as select 'one' as mark;
    create schema two; create table two.marks as select 'two' as mark`);
});

const readOf = (text, more = {}) => ({
  statement: { text, values: [] },
  searchPath: ['one'],
  rows: 10,
  maxBytes: 1000,
  ...more,
});

/** `sizes` has the number of statements in each write since the last `warm`. */
function batchesOn(url, { overworked = true, computing = overworked, limits = {} } = {}) {
  const load = { isOverworked: () => overworked, isComputing: () => computing };
  const pool = new Pool('shop/prod', databaseUrl.parse(url), 'batches', { ...DEFAULT_LIMITS, ...limits });
  onCleanup(() => pool.close());
  const sizes: number[] = [];
  const use = pool.use.bind(pool);
  pool.use = (borrower, work) =>
    use(borrower, (session) => work({ read: (reads) => sizes.push(reads.length) && session.read(reads) }));
  const shop = {
    pool,
    sizes,
    batches: new Batches(pool, load),
    ask: (read, borrower = ann) =>
      shop.batches.read(borrower, typeof read === 'string' ? readOf(read) : read).then(
        ({ rows, cut, description }) => ({ rows: rows.map(cellsOf), cut, columns: description?.toString('latin1') }),
        ({ code, message }) => ({ code, message }),
      ),
    all: (reads) => Promise.all(reads.map((read) => shop.ask(read))),
    /** A busy machine may have made it give up a batch, and rest. */
    async warm({ rested = true } = {}) {
      if (rested) shop.batches = new Batches(pool, load);
      while (!pool.isQuick) await shop.ask('select');
      sizes.length = 0;
    },
    /** Tries again if a batch took so long that it was given up. */
    whenWarm: (check) => vi.waitFor(() => shop.warm().then(check), PATIENCE),
  };
  return shop;
}

describe.each([
  ['directly', async () => database.url],
  ['behind PgBouncer', async () => (await startPgBouncer(database)).url],
])('%s', (_, reach) => {
  let url;
  beforeAll(async () => {
    url = await reach();
  });

  test('reads of one moment go eight to a write, and each gets its own rows', async () => {
    const shop = batchesOn(url);
    await shop.whenWarm(async () => {
      const answers = await shop.all([...Array(10).keys()].map((n) => `select ${n}, generate_series(1, ${n % 3})`));
      expect(answers.map(({ rows }) => rows.join(' ')).join('|')).toBe('|1,1|2,1 2,2||4,1|5,1 5,2||7,1|8,1 8,2|');
      expect(shop.sizes).toEqual([8, 2]);
    });
  });

  test('each is in a read-only transaction of its own, which is rolled back', async () => {
    const shop = batchesOn(url);
    const look = `select current_setting('transaction_read_only'), current_setting('enable_sort'), mark from marks`;
    await shop.whenWarm(async () => {
      const spoil = `select set_config('enable_sort', 'off', false), set_config('search_path', 'two', false)`;
      const [, second, third] = await shop.all([spoil, look, look]);
      expect([second.rows, third.rows, shop.sizes]).toEqual([[['on', 'on', 'one']], [['on', 'on', 'one']], [3]]);
    });
    await shop.warm();
    const [, write] = await shop.all([look, `insert into marks values ('new') returning mark`]);
    expect(write.code).toBe('not_a_read');
  });

  test('whatever else is in its batch, a read gets what it would get alone', async () => {
    const [shop, alone] = [batchesOn(url), batchesOn(url, { overworked: false })];
    const text = fc.oneof(
      { weight: 8, arbitrary: fc.nat(12).map((n) => `select mark, n as c${n} from marks, generate_series(1, ${n}) n`) },
      fc.constantFrom('select from marks', 'show search_path', 'explain (costs off) table marks'),
      fc.constantFrom('select 1 / 0', 'selec', 'table missing', 'select 1 / (3 - n) from generate_series(1, 5) n'),
      fc.constantFrom(`select repeat('x', n) from unnest(array[1, 300000]) n`, `select repeat('x', 100000)`),
    );
    const read = fc
      .record({
        text,
        searchPath: fc.constantFrom(['one'], ['one'], ['one'], ['one'], ['two']),
        rows: fc.constantFrom(3, 10),
        maxBytes: fc.constantFrom(1000, 1_000_000),
      })
      .map(({ text, ...more }) => readOf(text, more));
    let largest = 0;
    await fc.assert(
      fc.property(fc.array(read, { minLength: 2, maxLength: 12 }), async (reads) => {
        const expected = [];
        for (const one of reads) expected.push(await alone.ask(one));
        await shop.warm();
        expect(await shop.all(reads)).toEqual(expected);
        largest = Math.max(largest, ...shop.sizes);
      }),
      { seed: 1, numRuns: 50 },
    );
    expect(largest).toBeGreaterThan(5);
  });

  test('a slow read does not keep the others of its batch, is stopped there, and ends batching for a while', async () => {
    const shop = batchesOn(url);
    const sleeping = async () =>
      (
        await database.query(
          `select from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()`,
        )
      ).length;
    const leaving = new AbortController();
    await shop.warm();
    const [first, slow, last] = [
      shop.ask('select 1'),
      shop.ask('select pg_sleep(600)', { ...ann, signal: leaving.signal }),
      shop.ask('select 3'),
    ];
    expect([(await first).rows, (await last).rows]).toEqual([[['1']], [['3']]]);
    await vi.waitFor(async () => expect([await sleeping(), shop.pool.connections.busy]).toEqual([1, 1]), PATIENCE);
    leaving.abort();
    expect((await slow).code).toBe('cancelled');
    await vi.waitFor(async () => expect(await sleeping()).toBe(0), PATIENCE);

    await shop.warm({ rested: false });
    await shop.all(['select 1', 'select 2']);
    expect(shop.sizes).toEqual([1, 1]);
  });
});

test('a caller who leaves before its batch does is not run, and the others are', async () => {
  const shop = batchesOn(database.url);
  await shop.warm();
  const leaving = new AbortController();
  const answers = Promise.all([shop.ask('select 1', { ...ann, signal: leaving.signal }), shop.ask('select 2')]);
  leaving.abort();
  expect(await answers).toMatchObject([{ code: 'cancelled' }, { rows: [['2']] }]);
  expect(shop.sizes).toEqual([1]);
});

test('two tokens share no write, nor does a read that may leave something in its session', async () => {
  const shop = batchesOn(database.url);
  await shop.warm();
  await Promise.all([
    shop.ask('select 1'),
    shop.ask('select 2', { name: 'bob' }),
    shop.ask(readOf('select 3', { userCode: 'judged' })),
    shop.ask(readOf('select 4', { cleanup: ['discard plans'] })),
  ]);
  expect(shop.sizes).toEqual([1, 1, 1, 1]);
});

test('only reads that allow it share an answer, and only with the same text and values', async () => {
  const shop = batchesOn(database.url);
  const random = (value, mayShareAnswer) =>
    readOf('', { statement: { text: 'select $1::text, random()', values: [value] }, mayShareAnswer });
  await shop.whenWarm(async () => {
    const answers = await shop.all([random('a', false), random('a', true), random('b', true), random('a', true)]);
    const texts = answers.map(({ rows }) => rows.join());
    expect(texts.map((text) => [text[0], texts.indexOf(text)]).join(' ')).toBe('a,0 a,1 b,2 a,1');
    expect(shop.sizes).toEqual([3]);
  });
});

test('a read whose condition fails is not even parsed, whichever of the others have the same', async () => {
  const shop = batchesOn(database.url);
  const [met, unmet] = ['select 1', 'select 1 / 0'].map((text) => ({ setup: [], statement: { text, values: [] } }));
  await shop.warm();
  const answers = await shop.all([
    readOf('select 7', { condition: met }),
    readOf('select 7'),
    readOf('selec', { condition: unmet }),
    readOf('selec', { condition: unmet }),
  ]);
  const zero = 'division by zero';
  expect(answers.map(({ rows, message }) => message ?? rows.join())).toEqual(['7', '7', zero, zero]);
  expect(shop.sizes[0]).toBe(4);
});

describe('reads behind a batch of their token', () => {
  const reads = (count, text = (n) => `select ${n}`) => Array.from({ length: count }, (_, n) => readOf(text(n)));

  test('go up to sixteen to a write', async () => {
    const shop = batchesOn(database.url);
    await shop.whenWarm(async () => {
      const answers = await shop.all(reads(33));
      expect(answers.map(({ rows }) => Number(rows[0][0]))).toEqual([...Array(33).keys()]);
      expect(shop.sizes).toEqual([8, 16, 9]);
    });
  });

  test.each([1, 2])('leave half of their excess for the next write, with %i callers to each', async (callers) => {
    const shop = batchesOn(database.url);
    const held = Array.from({ length: 14 * callers }, (_, n) => 8 + (n % 14));
    const numbers = [...Array(8).keys(), ...held];
    await shop.whenWarm(async () => {
      const answers = await shop.all(numbers.map((n) => readOf(`select ${n}`, { mayShareAnswer: true })));
      expect(answers.map(({ rows }) => Number(rows[0][0]))).toEqual(numbers);
      expect(shop.sizes).toEqual([8, 11, 3]);
    });
  });

  test('fit in one write if each is within its limit', async () => {
    const shop = batchesOn(database.url);
    await shop.whenWarm(async () => {
      await shop.all(reads(24, () => `select repeat('x', 50000)`).map((read) => ({ ...read, maxBytes: 51_000 })));
      expect(shop.sizes).toEqual([8, 16]);
    });
  });

  test('are not held unless our own work limits the rate', async () => {
    const shop = batchesOn(database.url, { computing: false });
    await shop.whenWarm(async () => {
      await shop.all(reads(24));
      expect(shop.sizes).toEqual([8, 8, 8]);
    });
  });

  test('go alone once the batch that they waited for has proved slow', async () => {
    const shop = batchesOn(database.url);
    await shop.warm();
    await shop.all(reads(11, (n) => `select pg_sleep(${n === 0 ? 0.3 : 0})`));
    expect(shop.sizes.filter((size) => size > 1)).toEqual([8]);
  });

  test.each(['select pg_sleep(600)', 'select 1 / 0'])('do not stay behind a batch with `%s`', async (text) => {
    const shop = batchesOn(database.url);
    const leaving = new AbortController();
    await shop.warm();
    const ahead = shop.ask(text, { ...ann, signal: leaving.signal });
    const answers = await shop.all(reads(10));
    expect(answers.map(({ rows }) => Number(rows[0][0]))).toEqual([...Array(10).keys()]);
    leaving.abort();
    await ahead;
  });
});

test('answers that fit alone but not together come whole, and end batching for a while', async () => {
  const shop = batchesOn(database.url);
  const reads = Array(4).fill(`select repeat('x', 100000)`);
  const sizes = [];
  for (const rested of [true, false]) {
    await shop.warm({ rested });
    expect((await shop.all(reads)).map(({ rows, cut }) => cut || rows[0][0].length)).toEqual(Array(4).fill(100_000));
    sizes.push(shop.sizes.join(''));
  }
  expect(sizes).toEqual(['41111', '1111']);
});

test.each([
  [10, 0, 8, 0],
  [1, 4, 5, 0],
  [1, 2, 12, 9],
])(
  'with %i connections and room for %i to wait, of %i reads %i are refused',
  async (connections, maxWaiting, count, refused) => {
    const shop = batchesOn(database.url, { limits: { connections, maxWaiting } });
    await shop.warm();
    const answers = await shop.all(['select pg_sleep(0.3)', ...Array(count - 1).fill('select 1')]);
    expect(answers.flatMap(({ code }) => code ?? [])).toEqual(Array(refused).fill('busy'));
  },
);

test('batches that are given up in the queue leave their places to their reads', async () => {
  const shop = batchesOn(database.url);
  await shop.warm();
  const answers = await shop.all(Array.from({ length: 990 }, (_, n) => `select pg_sleep(${n < 200 ? 0.03 : 0})`));
  expect(answers.flatMap(({ code }) => code ?? [])).toEqual([]);
});

test('with time to spare, only reads that would wait for a connection are batched', async () => {
  const shop = batchesOn(database.url, { overworked: false, limits: { connections: 3 } });
  await shop.whenWarm(async () => {
    await shop.all(Array(5).fill('select 1'));
    expect(shop.sizes.sort()).toEqual([1, 1, 3]);
  });
});

test.each(['select pg_sleep(0.02)', 'select 1 / 0'])('after `%s`, reads go alone', async (text) => {
  const shop = batchesOn(database.url);
  await shop.warm();
  await shop.ask(text);
  await shop.all(['select 1', 'select 2']);
  expect(shop.sizes).toEqual([1, 1, 1]);
});

describe('while this thread is too busy to read answers at once', () => {
  async function overwork() {
    for (let window = 0; window < 2 || !isOverworked(); window++) compute(60);
    await nextTurn();
  }

  test('quick reads still count as quick', async () => {
    const shop = batchesOn(database.url);
    await shop.whenWarm(async () => {
      await overwork();
      const answer = shop.pool.use(ann, (session) => session.read([readOf('select')]));
      compute(80);
      await answer;
      expect(shop.pool.isQuick).toBe(true);
    });
  });

  test('a slow read still counts as slow', async () => {
    const shop = batchesOn(database.url);
    await shop.warm();
    await overwork();
    let answer;
    shop.ask('select pg_sleep(0.5)').then((given) => (answer = given));
    for (; !answer; await nextTurn()) compute(2);
    expect([answer.rows, shop.pool.isQuick]).toEqual([[['']], false]);
  });

  test('work that was done before a slow read does not excuse it', async () => {
    const shop = batchesOn(database.url);
    await shop.warm();
    await overwork();
    compute(40);
    await shop.pool.use(ann, (session) => session.read([readOf('select pg_sleep(0.02)')]));
    expect(shop.pool.isQuick).toBe(false);
  });

  test('a batch that has been answered is not given up', async () => {
    const shop = batchesOn(database.url);
    await shop.whenWarm(async () => {
      // The patrol has then stopped, so its rounds come 50 and 100 ms after the batch leaves.
      await sleep(120);
      const answers = shop.all(['select pg_sleep(0.08)', 'select 1']);
      await sleep(65);
      await nextTurn();
      compute(150);
      await answers;
      expect(shop.sizes).toEqual([2]);
    });
  });
});

test('reads that wait alone for a connection do not keep later ones from being batched', async () => {
  const shop = batchesOn(database.url);
  await shop.whenWarm(async () => {
    await shop.all([...Array(100).fill(readOf('select', { userCode: 'judged' })), 'select 1', 'select 2']);
    expect(shop.sizes.filter((size) => size > 1)).toEqual([2]);
  });
});
