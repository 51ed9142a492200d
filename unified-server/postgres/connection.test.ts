import { once } from 'node:events';
import { createServer } from 'node:net';
import { beforeAll, describe, expect, test } from 'vitest';
import { localhostCertificate } from '../../testing/certificate.ts';
import { product, workspace } from '../../testing/cutover.ts';
import { fixtureDatabase, queryOnce, startPgBouncer, startPostgres } from '../../testing/postgres.ts';
import { Connection } from './connection.ts';
import { databaseUrl } from './url.ts';

/** Serves each URL as a product of that name, and gives a function that queries one. */
async function serving(urls: Record<string, string | object>) {
  const entries = Object.entries(urls).map(([name, url]) => [
    name,
    typeof url === 'string' ? product(url, ['public']) : url,
  ]);
  const server = await workspace({ products: Object.fromEntries(entries) }).serve();
  const client = await server.connect('--grant', '*/*');
  return async (name: string, sql: string) => {
    const { json } = await client.call('query', { product: name, sql });
    return json.code ?? json.rows[0][0];
  };
}

const running = async (url, marker) =>
  queryOnce(
    url,
    `select pid from pg_stat_activity where state = 'active' and query like $1 and pid <> pg_backend_pid()`,
    [`%${marker}%`],
  );

describe('on a server with TLS', () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startPostgres({ tls: true });
  });

  test.each(['p@ss', 'a/b', 'a#b', '100%', '%zz', 'a?b', 'a:b c', '@/#%41', 'é'])(
    'the password %s works as typed, and encoded',
    async (password) => {
      await queryOnce(cluster.url, `drop role if exists odd; create role odd login password '${password}'`);
      const at = `@${new URL(cluster.url).host}/postgres?application_name=a@b`;
      const query = await serving({
        typed: `postgres://odd:${password}${at}`,
        encoded: `postgres://odd:${encodeURIComponent(password)}${at}`,
      });
      expect([await query('typed', 'select current_user'), await query('encoded', 'select current_user')]).toEqual([
        'odd',
        'odd',
      ]);
    },
  );

  test('sslmode means what it means to libpq', async () => {
    const byAddress = cluster.url.replace('localhost', '127.0.0.1');
    const [ca, otherCa] = [cluster.caFile, localhostCertificate().caFile].map((file) => `sslrootcert=${file}`);
    const cases = [
      [cluster.url, 'encrypted'],
      [`${cluster.url}?sslmode=disable`, 'clear'],
      [`${cluster.url}?sslmode=require`, 'encrypted'],
      [`${cluster.url}?sslmode=require&${otherCa}`, 'unavailable'],
      [`${byAddress}?sslmode=verify-ca&${ca}`, 'encrypted'],
      [`${byAddress}?sslmode=verify-ca&${otherCa}`, 'unavailable'],
      [`${cluster.url}?sslmode=verify-full&${ca}`, 'encrypted'],
      [`${byAddress}?sslmode=verify-full&${ca}`, 'unavailable'],
      [`${cluster.url}?sslmode=verify-full`, 'unavailable'],
      [`${cluster.url}?sslrootcert=system`, 'unavailable'],
      [`${cluster.url}?sslmode=require&channel_binding=require`, 'encrypted'],
      [`${cluster.url}?sslmode=disable&channel_binding=require`, 'unavailable'],
    ];
    const query = await serving(Object.fromEntries(cases.map(([url], index) => [`p${index}`, url])));
    for (const [index, [url, expected]] of cases.entries()) {
      const pid = await query(`p${index}`, 'select pg_backend_pid()');
      const [session] =
        typeof pid === 'number'
          ? await queryOnce(cluster.url, 'select ssl from pg_stat_ssl where pid = $1', [pid])
          : [];
      expect(session ? (session.ssl ? 'encrypted' : 'clear') : pid, url).toBe(expected);
    }
  });

  test('the database, role and password are those that libpq reads from the URL', async () => {
    await queryOnce(cluster.url, 'create database "a+b&c"');
    await queryOnce(cluster.url, `create role plus login password 'a+b'`);
    const urls = {
      path: new URL('a%2Bb%26c', cluster.url).href,
      parameter: `${cluster.url}?dbname=a+b%26c`,
      password: `postgres://${new URL(cluster.url).host}/a+b&c?user=plus&password=a+b`,
    };
    const query = await serving(urls);
    const reached = Object.keys(urls).map((name) => query(name, "select current_user || ' ' || current_database()"));
    expect(await Promise.all(reached)).toEqual(['postgres a+b&c', 'postgres a+b&c', 'plus a+b&c']);
  });

  test('a restart while connections are idle fails only the calls made meanwhile', async () => {
    const query = await serving({ shop: cluster.url });
    await Promise.all([1, 2, 3].map(() => query('shop', 'select pg_sleep(0.05)')));
    await cluster.stop();
    expect(await query('shop', 'select 1')).toBe('unavailable');
    await cluster.start();
    expect(await Promise.all([1, 2, 3].map((n) => query('shop', `select ${n}`)))).toEqual([1, 2, 3]);
  });

  test('a backend that is killed mid-query fails that call only', async () => {
    const query = await serving({ shop: cluster.url });
    const doomed = query('shop', 'select pg_sleep(20) as doomed');
    await expect.poll(() => running(cluster.url, 'doomed')).toHaveLength(1);
    await queryOnce(cluster.url, 'select pg_terminate_backend($1)', [(await running(cluster.url, 'doomed'))[0].pid]);
    expect([await doomed, await query('shop', 'select 1')]).toEqual(['unavailable', 1]);
  });

  test('a hot standby answers', async () => {
    await queryOnce(cluster.url, 'create table copied as select 5 as n');
    const query = await serving({ shop: (await cluster.standby()).url });
    expect([await query('shop', 'select pg_is_in_recovery()'), await query('shop', 'table copied')]).toEqual([true, 5]);
  });

  test('pg_settings closes once a setting holds a credential', async () => {
    await queryOnce(cluster.url, `alter system set primary_conninfo = 'password=hunter2'`);
    await queryOnce(cluster.url, 'select pg_reload_conf()');
    const query = await serving({ shop: cluster.url });
    await expect.poll(() => query('shop', 'table pg_settings'), { timeout: 5000 }).toBe('outside_product');
    expect(await query('shop', 'show all')).toBe('outside_product');
  });

  test("pg_roles closes once a role's setting holds a secret", async () => {
    await queryOnce(cluster.url, `create role api; alter role api set pgrst.jwt_secret = 'hunter2'`);
    expect(await (await serving({ shop: cluster.url }))('shop', 'select rolconfig from pg_roles')).toBe(
      'outside_product',
    );
  });
});

test.each([
  ['sslrootcert=system&sslmode=require', 'needs sslmode=verify-full'],
  ['hostaddr=127.0.0.1', 'hostaddr is not supported'],
  ['service=shop', 'service is not supported'],
  ['target_session_attrs=standby', 'target_session_attrs=standby cannot be enforced'],
])('a URL with %s is refused, rather than read as another', (parameters, reason) => {
  expect(databaseUrl.safeParse(`postgres://localhost/shop?${parameters}`).error?.message).toContain(reason);
});

test.each([
  ['nothing', [0, 0, 0, 0]],
  ['the password in the clear', [0, 0, 0, 3]],
  ['an MD5 digest', [0, 0, 0, 5, 1, 2, 3, 4]],
])('with channel_binding=require, a server that asks for %s is told no more', async (_, request) => {
  const heard: string[] = [];
  const server = createServer((socket) =>
    socket.on(
      'data',
      (data) =>
        heard.push(String(data)) === 1 && socket.write(Buffer.from([82, 0, 0, 0, 4 + request.length, ...request])),
    ),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as any;
  const url = databaseUrl.parse(`postgres://me:hidden@127.0.0.1:${port}/shop?sslmode=disable&channel_binding=require`);
  await expect(Connection.open(url, 'test')).rejects.toThrow('does not offer channel binding');
  await once(server.close(), 'close');
  expect(heard).toHaveLength(1);
});

test('a URL may say what is so anyway', () => {
  const url = 'postgres://localhost/shop?channel_binding=prefer&target_session_attrs=any';
  expect(databaseUrl.parse(url).label).toBe('@localhost:5432/shop');
});

test('sslmode=require never falls back to a clear connection', async () => {
  const query = await serving({ shop: `${(await fixtureDatabase()).url}?sslmode=require` });
  expect(await query('shop', 'select 1')).toBe('unavailable');
});

describe('behind PgBouncer in transaction mode', () => {
  let database;
  let url;
  let query;
  beforeAll(async () => {
    database = await fixtureDatabase();
    await database.query(
      `create table neighbour.settings as select 'theirs' as "set"; alter database ${database.name} set DateStyle = German`,
    );
    ({ url } = await startPgBouncer(database));
    query = await serving({
      shop: product(url, ['app'], { limits: { timeoutMs: 1000 } }),
      hr: product(url, ['neighbour']),
    });
  });

  test('two products that share backends each get their own rows, with errors in between', async () => {
    const calls = Array.from({ length: 120 }, (_, index) => [index % 2 ? 'shop' : 'hr', index % 7 === 0] as const);
    const answers = await Promise.all(
      calls.map(([name, fails]) => query(name, fails ? 'select 1 / 0' : 'select "set" from settings')),
    );
    expect(answers).toEqual(calls.map(([name, fails]) => (fails ? 'sql_error' : name === 'shop' ? 'a' : 'theirs')));
  });

  test('values are exact and time-outs hold, and no setting is left for other clients', async () => {
    expect(await query('shop', "select date '2026-01-02'")).toBe('2026-01-02');
    expect(await query('shop', 'select pg_sleep(20)')).toBe('timeout');
    const left = `select current_setting('search_path') as path, current_setting('statement_timeout') as timeout`;
    expect(await queryOnce(url, left)).toEqual([{ path: '"$user", public', timeout: '0' }]);
  });
});
