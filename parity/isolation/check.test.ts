import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { assertIsolation } from '../../cli/isolation.ts';
import { tempDir } from '../../testing/cleanup.ts';
import { product, workspace } from '../../testing/cutover.ts';
import { createDatabase, type TestDatabase } from '../../testing/postgres.ts';
import { Session } from '../../unified-server/postgres/session.ts';
import { Catalogue } from '../../unified-server/tools/catalogue.ts';

const store = (schema: string, owner: string) => `
  create schema ${schema};
  create table ${schema}.orders (id int primary key, customer text, placed timestamptz default now());
  insert into ${schema}.orders select n, 'private-${owner}-' || n from generate_series(1, 20) n;`;

let shop: TestDatabase, staging: TestDatabase, outlet: TestDatabase, shared: TestDatabase;
let products: Record<string, object>;

beforeAll(async () => {
  shop = await createDatabase(store('app', 'shop'));
  // A copy of production, row for row.
  staging = await createDatabase(store('app', 'shop'));
  outlet = await createDatabase(store('app', 'outlet'));
  shared = await createDatabase(store('crm', 'crm') + store('hr', 'hr'));
  products = {
    shop: { schemas: ['app'], instances: { prod: { url: shop.url }, staging: { url: staging.url } } },
    outlet: product(outlet.url),
    crm: product(shared.url, ['crm']),
    hr: product(shared.url, ['hr']),
  };
});

afterEach(() => vi.restoreAllMocks());

async function check(config: object = { products }, ...flags: string[]) {
  const place = workspace(config);
  const { status, stdout, stderr, json } = await place.cli('parity', 'isolation', '--json', '--seed', '7', ...flags);
  expect(stderr).toBe('');
  expect(stdout).not.toContain('private-');
  return { ...place, status, report: json() };
}

const pairsThat = (status: string, { pairs }: any) =>
  pairs.filter((pair: any) => pair.status === status).map(({ from, to }: any) => `${from}>${to}`);

/** Puts a fault between the transport and the real tools. */
function plant(fault: (call: any, context: any, real: (call: any, context: any) => Promise<any>) => Promise<any>) {
  const { callTool } = Catalogue.prototype;
  vi.spyOn(Catalogue.prototype, 'callTool').mockImplementation(function (this: Catalogue, call, context) {
    return fault(call, context, callTool.bind(this));
  });
}

const withArguments = (call: any, changed: object) => ({ ...call, arguments: { ...call.arguments, ...changed } });
const withEveryGrant = (context: any) => ({ ...context, principal: { ...context.principal, grants: ['*/*'] } });
const isGranted = ({ arguments: given }: any, { principal: { grants } }: any) =>
  grants.includes('*/*') || grants.includes(`${given.product}/${given.instance}`);

/** Sends granted calls elsewhere, as a wrong connection would. */
function misroute(route: (given: any) => object | undefined | Promise<object | undefined>) {
  plant(async (call, context, real) => {
    const elsewhere = call.arguments.product && isGranted(call, context) && (await route(call.arguments));
    return elsewhere ? real(withArguments(call, elsewhere), withEveryGrant(context)) : real(call, context);
  });
}

describe('a sound server', () => {
  it('holds for every ordered pair without a random sequence, and records the evidence', async () => {
    const { status, report, events, cli } = await check({ products }, '--runs', '0');
    expect(report).toMatchObject({ held: true, seed: 7, problems: [] });
    expect(status).toBe(0);
    expect(pairsThat('held', report)).toHaveLength(20);
    const { build, targets, pairs, calls } = report;
    expect(Object.keys(targets)).toHaveLength(5);
    expect(await events('isolation')).toMatchObject([{ held: true, seed: 7, build, targets, pairs, calls }]);

    const made = await events('call');
    expect(made.filter((call) => !call.harness)).toEqual([]);
    expect(made.map((call) => call.code)).toEqual(
      expect.arrayContaining(['sql_error', 'cancelled', 'outside_product']),
    );
    const actions = (await events('token')).map(({ action }) => action);
    expect(actions.sort()).toEqual([...Array(6).fill('create'), ...Array(6).fill('revoke')]);
    expect((await cli('token', 'list', '--json')).json()).toEqual([]);
  });

  it('is checked by URL, under other argument names, with every tool and a real time-out', async () => {
    const place = workspace({
      products: { shop: product(shop.url), outlet: product(outlet.url) },
      argumentNames: { product: 'produto', instance: 'instancia' },
      limits: { timeoutMs: 800 },
    });
    const server = await place.serve();
    const { status, stdout } = await place.cli('parity', 'isolation', '--url', server.url);
    expect(stdout).toMatch(/^Isolation holds\. Of 2 ordered pairs, 2 held/);
    expect(status).toBe(0);

    const made = await place.events('call');
    const { tools } = await (await server.connect('--grant', '*/*')).listTools();
    const addressed = tools.filter((tool) => tool.inputSchema.properties?.produto);
    const refused = new Set(made.filter((call) => call.code === 'unknown_target').map((call) => call.tool));
    expect([...refused]).toEqual(expect.arrayContaining(addressed.map((tool) => tool.name)));
    expect(made.map((call) => call.code)).toContain('timeout');
  });

  it('raises no alarm while rows flip between two values and tables come and go', async () => {
    const [busy, calm] = [await createDatabase(store('app', 'same')), await createDatabase(store('app', 'same'))];
    const writer = await busy.connect();
    let running = true;
    const writing = (async () => {
      for (let turn = 0; running; turn++) {
        await writer.query(`update app.orders set customer = 'private-${turn % 2}' where id = 1`);
        await writer.query(turn % 2 ? 'drop table app.batch' : 'create table app.batch as select 1 as id');
        await sleep(3);
      }
    })();
    const { report } = await check({ products: { busy: product(busy.url), calm: product(calm.url) } });
    running = false;
    await writing;
    expect(report.failure).toBeUndefined();
    expect(report).toMatchObject({ held: true });
  });

  it('holds for odd names, extensions, views, partitions, denials, every schema and an empty one', async () => {
    const odd = await createDatabase(`
      create extension citext; create schema empty; create schema "Odd ""one""";
      set search_path = "Odd ""one""";
      create table "a; b" ("c ""d""" text); insert into "a; b" values ('private-1');
      create table "Cards" (id int, pan text); insert into "Cards" values (1, 'private-2');
      create table "Keys" (id int); insert into "Keys" values (1);
      create table parted (id int) partition by range (id); create table part partition of parted default;
      create view seen as select 1 as id;`);
    const denials = { denyTables: ['keys'], denyColumns: ['Odd "one".Cards.pan'] };
    const { report, events } = await check({
      products: {
        odd: product(odd.url, ['Odd "one"'], denials),
        empty: product(odd.url, ['empty']),
        all: product(shared.url, ['*']),
      },
    });
    expect(report.failure).toBeUndefined();
    expect(report).toMatchObject({ held: true });
    const rows = (await events('call')).filter((call) => call.arguments.sql?.includes('ctid'));
    expect(new Set(rows.map((call) => `${call.product} ${call.outcome}`))).toEqual(new Set(['odd ok']));
  });

  it('sends calls in line with the number of products, not with the number of pairs', async () => {
    const names = Array.from({ length: 20 }, (_, index) => `p${index}`);
    const { url } = await createDatabase(names.map((name) => store(name, name)).join(''));
    const among = (count: number) => Object.fromEntries(names.slice(0, count).map((one) => [one, product(url, [one])]));
    const limits = { connections: 1 };
    const ten = (await check({ limits, products: among(10) }, '--runs', '0')).report;
    const twenty = (await check({ limits, products: among(20) }, '--runs', '0')).report;
    expect(pairsThat('held', twenty)).toHaveLength(380);
    expect(twenty.calls).toBeLessThanOrEqual(ten.calls * 2.1);
  });
});

describe('a planted fault', () => {
  it('two products swapped: the command prints its seed and one call, and the seed repeats it', async () => {
    const swaps: any = { 'shop/prod': { product: 'outlet' }, 'outlet/prod': { product: 'shop' } };
    misroute(({ product, instance }) => swaps[`${product}/${instance}`]);
    const place = workspace({ products });
    const { status, stdout } = await place.cli('parity', 'isolation');
    expect(status).toBe(1);
    expect(stdout).toMatch(/Shrunk sequence.*\n {2}1\. query \{"product":"shop","instance":"prod".*\n\n/);
    expect(stdout).toMatch(/Expected: .* of shop\/prod\n {2}Got: +the answer of outlet\/prod/);
    const [, seed] = stdout.match(/--seed (\d+)/)!;
    expect((await place.cli('parity', 'isolation', '--seed', seed!)).stdout).toBe(stdout);
    const [event] = await place.events('isolation');
    expect(event).toMatchObject({ held: false, seed: Number(seed) });
    expect(pairsThat('failed', event)).toEqual(['shop/prod>outlet/prod']);
    expect(pairsThat('held', event)).toEqual([]);
  });

  it('instances swapped are caught, though their rows are equal', async () => {
    misroute(({ product, instance }) =>
      product === 'shop' ? { instance: instance === 'prod' ? 'staging' : 'prod' } : undefined,
    );
    const { status, report } = await check();
    expect(status).toBe(1);
    expect(pairsThat('failed', report)).toEqual(['shop/prod>shop/staging']);
  });

  it('a pool keyed by schema name is caught', async () => {
    const pools = new Map();
    misroute(({ product, instance }) => {
      const [schema] = (products[product] as any).schemas;
      return pools.set(schema, pools.get(schema) ?? { product, instance }).get(schema);
    });
    const { report } = await check();
    expect(report.failure).toMatchObject({ answeredBy: 'shop/prod', sequence: [[{ kind: 'probe' }]] });
  });

  it('a current product shared by concurrent calls shrinks to two calls at once', async () => {
    let current: object;
    misroute(async ({ product, instance }) => {
      current = { product, instance };
      await sleep(10);
      return current;
    });
    const { report } = await check();
    expect(report.failure.sequence.map((step: any) => step.length)).toEqual([2]);
    expect(report.failure.sequence[0].map((call: any) => call.target)).toContain(report.failure.answeredBy);
  });

  it('a connection that an error leaves to the next call shrinks to those two calls', async () => {
    let left: object | undefined;
    misroute(({ product, instance, sql }) => {
      const inherited = left;
      left = sql === 'select 1 / 0' ? { product, instance } : undefined;
      return inherited;
    });
    const { report } = await check();
    expect(report.failure.sequence.flat().map((call: any) => call.kind)).toEqual(['error', 'probe']);
  });

  it('a search path that leaks between products in one database is caught', async () => {
    const { read } = Session.prototype;
    let first: readonly string[] | undefined;
    vi.spyOn(Session.prototype, 'read').mockImplementation(function (this: Session, reads) {
      const [{ searchPath }] = reads;
      if (!['crm', 'hr'].includes(searchPath[0]!)) return read.call(this, reads);
      first ??= searchPath;
      return read.call(
        this,
        reads.map((one) => ({ ...one, searchPath: first })),
      );
    });
    const { report } = await check();
    expect(report.failure).toMatchObject({ expected: 'the search path of hr/prod', answeredBy: 'crm/prod' });
  });

  it.each(['describe_table', 'terminate_session', 'list_targets', 'whoami'])(
    'a grant check missing from %s is caught',
    async (tool) => {
      plant((call, context, real) => real(call, call.tool === tool ? withEveryGrant(context) : context));
      const { status, report } = await check({ products: { shop: product(shop.url), outlet: product(outlet.url) } });
      expect(status).toBe(1);
      expect(report.failure.sequence).toMatchObject([[{ tool }]]);
    },
  );

  it("a product that can read its neighbour's schema is caught", async () => {
    misroute(({ sql }) => (sql?.includes('"hr".') ? { product: 'hr' } : undefined));
    const { report } = await check({ products: { crm: products.crm, hr: products.hr } });
    expect(report.failure).toMatchObject({ call: { kind: 'neighbour', target: 'crm/prod' }, answeredBy: 'hr/prod' });
  });

  it('a dropped last row is caught with a single target', async () => {
    plant((call, context, real) =>
      real(
        call.tool === 'query' ? withArguments(call, { sql: call.arguments.sql.replace('limit 3', 'limit 2') }) : call,
        context,
      ),
    );
    const { report } = await check({ products: { shop: product(shop.url) } });
    expect(report).toMatchObject({ held: false, pairs: [], failure: { expected: 'rows of orders of shop/prod' } });
  });
});

describe('a configuration that proves nothing', () => {
  it('reports two products with one database and schema, however their URLs are written', async () => {
    const twin = product(`${shop.url}?application_name=twin`);
    const { status, report } = await check({ products: { shop: product(shop.url), twin } });
    expect(status).toBe(1);
    expect(report.problems).toEqual(['shop/prod and twin/prod are configured with one database and schema: app.']);
    expect(pairsThat('failed', report)).toHaveLength(2);
  });

  it("leaves a dead database's pairs unknown, and checks the others", async () => {
    const gone = product(`${shop.url}_gone`);
    const { status, report } = await check({ products: { shop: product(shop.url), outlet: products.outlet, gone } });
    expect(status).toBe(1);
    expect(pairsThat('held', report)).toEqual(['shop/prod>outlet/prod', 'outlet/prod>shop/prod']);
    expect(pairsThat('unknown', report)).toHaveLength(4);
    expect(report.problems).toEqual([expect.stringMatching(/^gone\/prod: the direct connection failed/)]);
  });

  it('cannot run without a product, or with a bad seed', async () => {
    const place = workspace({});
    expect(await place.cli('parity', 'isolation')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('no product'),
    });
    expect((await place.cli('parity', 'isolation', '--seed', 'x')).stderr).toContain('--seed: must be a whole number');
  });
});

it("assertIsolation gives a user's suite the report, or rejects with the sequence", async () => {
  const config = join(tempDir(), 'cutover.yaml');
  writeFileSync(config, JSON.stringify({ products: { shop: product(shop.url) } }));
  expect(await assertIsolation({ config, runs: 1 })).toMatchObject({ held: true, pairs: [] });
  plant((call, context, real) => real(call, withEveryGrant(context)));
  await expect(assertIsolation({ config })).rejects.toThrow(/Shrunk sequence/);
});
