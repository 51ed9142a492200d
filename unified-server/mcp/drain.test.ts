import { once } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { product, workspace } from '../../testing/cutover.ts';
import { createDatabase } from '../../testing/postgres.ts';

const BLOCKED = { product: 'shop', sql: 'select n from app.t' };
const QUICK = { product: 'shop', sql: 'select 1' };

/** A real process, with a table whose readers wait until `unlock`. */
async function serveLocked(settings = {}) {
  const database = await createDatabase('create schema app; create table app.t as select 7 as n');
  const place = workspace({ products: { shop: product(database.url) }, ...settings });
  const headers = {
    authorization: `Bearer ${await place.token('--grant', 'shop/prod')}`,
    'content-type': 'application/json',
  };
  const server = await place.spawnServer();
  const holder = await database.connect();
  await holder.query('begin; lock table app.t');

  async function send(path: string, body?: object, agent: Agent | false = false) {
    const sent = request(server.url + path, { method: body ? 'POST' : 'GET', headers, agent }).end(
      JSON.stringify(body),
    );
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    return {
      status: response.statusCode,
      connection: response.headers.connection,
      body: (await json(response)) as any,
    };
  }
  const call = (given: object, agent?: Agent) =>
    send('/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'query', arguments: given } }, agent);
  const waiting = () => database.query(`select from pg_locks where not granted and relation = 'app.t'::regclass`);
  async function terminateWith(running: number) {
    await expect.poll(waiting).toHaveLength(running);
    server.child.kill('SIGTERM');
  }
  const codes = async () => (await place.events('call')).map(({ code, outcome }) => code ?? outcome);
  return { ...server, send, call, terminateWith, codes, unlock: () => holder.query('commit') };
}

function keptAlive() {
  const agent = new Agent({ keepAlive: true });
  onCleanup(() => agent.destroy());
  return agent;
}

test('after SIGTERM a slow call is answered and logged, and so is one on a kept-alive connection', async () => {
  const { send, call, terminateWith, unlock, exited, codes } = await serveLocked();
  const agent = keptAlive();
  await call(QUICK, agent);
  const slow = call(BLOCKED);
  await terminateWith(1);
  await expect.poll(() => send('/readyz')).toMatchObject({ status: 503, body: { draining: true } });
  expect((await send('/healthz')).status).toBe(200);

  expect(await call(QUICK, agent)).toMatchObject({ status: 200, connection: 'close', body: { result: {} } });
  expect(await call(QUICK, agent)).toMatchObject({
    status: 503,
    body: { id: 1, error: { message: expect.stringContaining('has not run the call'), data: { code: 'unavailable' } } },
  });
  // Long, but well within the default `timeoutMs`.
  await sleep(11_000);
  await unlock();
  expect((await slow).body.result.content[0].text).toContain('7');
  expect(await exited).toEqual([0, null]);
  expect(await codes()).toEqual(['ok', 'ok', 'unavailable', 'ok']);
});

test('calls that outlast `drainTimeout` are told so and logged, over MCP and REST', async () => {
  const { send, call, terminateWith, exited, codes } = await serveLocked({ drainTimeout: '100ms' });
  const calls = Promise.all([call(BLOCKED), send('/mcp/-/tools/query', BLOCKED)]);
  await terminateWith(2);
  const error = { code: 'unavailable', message: 'The server stopped before the call had finished.' };
  expect(await calls).toMatchObject([{ body: { id: 1, error: { data: error } } }, { status: 503, body: error }]);
  expect(await exited).toEqual([0, null]);
  expect(await codes()).toEqual(['cancelled', 'cancelled']);
});

test('clients that call without a pause do not keep the server up, and each answer is in the log', async () => {
  const { call, terminateWith, exited, codes } = await serveLocked();
  let answered = 0;
  async function callUntilClosed() {
    for (const agent = keptAlive(); ; answered++) {
      const { status, connection } = await call(QUICK, agent);
      expect(status).toBe(200);
      if (connection === 'close') return answered++;
    }
  }
  const clients = Promise.all(Array.from({ length: 8 }, callUntilClosed));
  await expect.poll(() => answered).toBeGreaterThan(100);
  await terminateWith(0);
  await clients;
  expect(await exited).toEqual([0, null]);
  expect(await codes()).toEqual(Array(answered).fill('ok'));
});
