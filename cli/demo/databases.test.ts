import pg from 'pg';
import { serialize } from 'pg-protocol';
import { beforeAll, describe, expect, test } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { queryOnce } from '../../testing/postgres.ts';
import { type DemoProductName, pagingQueries, readQueries, startDemoDatabases } from './databases.ts';

const names = ['shop', 'outlet', 'billing'] as const;
const urls = { shop: '', outlet: '', billing: '' };

beforeAll(async () => {
  const { stop } = await startDemoDatabases(({ name, url }) => {
    urls[name] = url;
  });
  onCleanup(stop);
});

async function connect(product: DemoProductName): Promise<pg.Client> {
  const client = new pg.Client(urls[product]).on('error', () => {});
  await client.connect();
  onCleanup(() => client.end());
  return client;
}

/** Sends a whole transaction in one write, as the unified server does, and returns the first cell. */
function pipelined(client: pg.Client, sql: string): Promise<number> {
  const steps = ['begin read only', sql, 'rollback'].flatMap((text) => [
    serialize.parse({ text }),
    serialize.bind(),
    serialize.execute(),
  ]);
  return new Promise((resolve, reject) => {
    let cell: string | undefined;
    client.query({
      submit: ({ stream }: pg.Connection) => void stream.write(Buffer.concat([...steps, serialize.sync()])),
      handleDataRow: ({ fields }: { fields: string[] }) => {
        cell = fields[0];
      },
      handleCommandComplete: () => {},
      handleError: (error: Error) => client.query('rollback').then(() => reject(error), reject),
      handleReadyForQuery: () => resolve(Number(cell)),
    });
  });
}

describe.each(names)('%s', (product) => {
  test('generated queries are distinct, repeatable and never empty, and only paging trips the legacy guard', async () => {
    const reads = readQueries(product, 360);
    const paging = pagingQueries(product, 30);
    expect(new Set([...reads, ...paging]).size).toBe(390);
    expect(readQueries(product, 360)).toEqual(reads);
    expect(readQueries(product, 360, 2)).not.toEqual(reads);
    expect(reads.filter((sql) => /set /i.test(sql))).toEqual([]);

    const client = await connect(product);
    for (const sql of paging) expect(sql).toMatch(/ OFFSET \d+$/);
    for (const sql of [...reads, ...paging]) expect((await client.query(sql)).rowCount, sql).toBeGreaterThan(0);
  });
});

test('shop and outlet answer the same query with different rows', async () => {
  for (const sql of readQueries('shop', 12)) {
    expect(await queryOnce(urls.shop, sql), sql).not.toEqual(await queryOnce(urls.outlet, sql));
  }
});

test('clients of every style share a database, errors included, and each gets its own answers', async () => {
  const styles: ((client: pg.Client, sql: string) => Promise<number>)[] = [
    pipelined,
    async (client, sql) => (await client.query(sql)).rows[0].n,
    async (client, sql) => (await client.query(`${sql} where $1`, [true])).rows[0].n,
    async (client, sql) => {
      await client.query('begin read only');
      const result = await client.query(`${sql} where $1`, [true]).finally(() => client.query('rollback'));
      return result.rows[0].n;
    },
    async (_, sql) => (await queryOnce(urls.shop, sql))[0]?.n,
  ];
  await Promise.all(
    [...styles, ...styles].map(async (ask, index) => {
      const client = await connect('shop');
      for (let n = index * 1000; n < index * 1000 + 100; n++) {
        if (n % 5 === 0) await expect(ask(client, `select 'bad ${n}'::int`)).rejects.toThrow(`bad ${n}`);
        else if (n % 7 === 0) await expect(ask(client, `select ${n} / (random() * 0)`)).rejects.toThrow('by zero');
        else expect(await ask(client, `select ${n} as n`)).toBe(n);
      }
    }),
  );
});

test.each([
  ['in a transaction', [serialize.query('begin; delete from app.order_lines')]],
  ['after an error, before Sync', [serialize.query('begin'), serialize.parse({ text: 'nonsense' })]],
  ['half-way through a statement', [serialize.parse({ text: 'select 1' }), serialize.bind(), serialize.flush()]],
])('a client that vanishes %s leaves the database to the others, unchanged', async (_, messages) => {
  const count = 'select count(*) from app.order_lines';
  const before = await queryOnce(urls.shop, count);
  const { stream } = (await connect('shop')).connection;
  // The client must not react to answers that it did not ask for.
  stream.removeAllListeners('data');
  await new Promise((answered) => stream.once('data', answered).write(Buffer.concat(messages)));
  const after = queryOnce(urls.shop, count);
  stream.destroy();
  expect(await after).toEqual(before);
});
