import { afterEach, expect, test, vi } from 'vitest';
import { onCleanup } from '../testing/cleanup.ts';
import { connectClient, product, workspace } from '../testing/cutover.ts';
import { createDatabase } from '../testing/postgres.ts';
import { cellsOf, dataRowOf } from '../unified-server/postgres/data-row.ts';
import { Session } from '../unified-server/postgres/session.ts';
import { startLegacyServer } from './demo/legacy-server.ts';

const TOKEN = 'the-old-static-token';
const database = await createDatabase(`
  create schema app;
  create table app.payments as
  select n as id, 9007199254740992 + n as reference, n * 1.10 as amount, 'in ' || n as source, 'out ' || n as sink,
         timestamp '2026-01-01 00:00:00.123456' + n * interval '1 day' as paid, case n when 2 then 'NaN'::float8 else n end as rate
  from generate_series(1, 5) n;`);
const legacy = await startLegacyServer({ name: 'old', databaseUrl: database.url, schema: 'app', token: TOKEN });
onCleanup(legacy.stop);

afterEach(() => vi.restoreAllMocks());

const inColumn = (index, change) => (rows) => rows.map((row) => row.with(index, change(row[index])));

/** Each changes what Postgres gave the server, as a bug in reading or encoding would. */
const faults = {
  'a dropped last row': (rows) => rows.slice(0, -1),
  'a doubled row': (rows) => [...rows, rows[0]],
  'a lost order': (rows) => rows.toReversed(),
  'a rounded big integer': inColumn(1, (text) => String(Number(text))),
  "a numeric's lost scale": inColumn(2, (text) => String(Number(text))),
  'two swapped columns': (rows) => rows.map((row) => row.with(3, row[4]).with(4, row[3])),
  'lost microseconds': inColumn(5, (text) => text.slice(0, -3)),
  'NaN as null': inColumn(6, (text) => (text === 'NaN' ? null : text)),
};

async function shadowed(fault) {
  const { read } = Session.prototype;
  vi.spyOn(Session.prototype, 'read').mockImplementation(async function (this: Session, reads) {
    return (await read.call(this, reads)).map((answer, index) =>
      reads[index].statement.text.includes('from payments')
        ? { ...answer, rows: fault(answer.rows.map(cellsOf)).map(dataRowOf) }
        : answer,
    );
  });
  const entry = { url: legacy.url, headers: { authorization: `Bearer ${TOKEN}` }, token: TOKEN, product: 'shop' };
  const cutover = workspace({
    products: { shop: product(database.url) },
    legacy: { old: { ...entry, criteria: { parity: { sqlCalls: 1 } } } },
  });
  await cutover.succeed('route', 'old', 'shadow');
  const client = await connectClient(`${(await cutover.serve()).url}/legacy/old/mcp`, TOKEN);
  await client.call('query', { sql: 'select * from payments order by id' });
  const { verdict } = await vi.waitUntil(async () => (await cutover.events('verdict'))[0], 20_000);
  const { criteria } = (await cutover.cli('decommission', 'check', 'old', '--json')).json();
  const replayed = await cutover.cli('parity', 'replay', 'old');
  return { verdict, parity: criteria.find(({ id }) => id === 'parity').status, replay: replayed.status };
}

test('without a fault, the call matches', async () => {
  expect(await shadowed((rows) => rows)).toEqual({ verdict: 'match', parity: 'pass', replay: 0 });
});

test.each(Object.entries(faults))(
  '%s is caught by shadowing and by replay, and blocks retirement',
  async (_, fault) => {
    expect(await shadowed(fault)).toEqual({ verdict: 'mismatch', parity: 'fail', replay: 1 });
  },
);
