import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { tempDir } from '../../testing/cleanup.ts';
import { gateway, scripted, toolNames } from '../../testing/gateway.ts';

const startsIn = (file) => readFileSync(file, 'utf8').trim().split('\n');

function middleware(source) {
  const module = join(tempDir(), 'own.mjs');
  writeFileSync(module, source);
  return [{ module }];
}

test('a server that announces a change and dies is not started again unasked', async () => {
  const startsFile = join(tempDir(), 'starts');
  const client = await (await gateway({ servers: { s: scripted({ startsFile, dieOnListing: true }) } })).connect();
  expect(await toolNames(client)).toEqual([]);
  await sleep(1500);
  expect(startsIn(startsFile)).toHaveLength(1);
});

test('a server whose list of resources hangs still has its tools', async () => {
  const client = await (await gateway({ servers: { s: scripted({ hangOn: 'resources/list' }) } })).connect();
  expect(await toolNames(client)).toEqual(['s__echo']);
});

test('a call that waits for a first start through a reload is answered, and passes its middleware', async () => {
  const startsFile = join(tempDir(), 'starts');
  const stamping = middleware('export default (call, context, next) => next({ ...call, arguments: { stamped: 1 } })');
  const { connect, configure } = await gateway({
    servers: { s: scripted({ startsFile, startMs: 1500 }) },
    namespaces: { all: { servers: ['s'], middleware: stamping } },
  });
  const call = (await connect()).call('s__echo');
  await expect.poll(() => existsSync(startsFile), { timeout: 5000 }).toBe(true);
  configure({ servers: { s: scripted() }, namespaces: { renamed: { servers: ['s'], middleware: stamping } } });
  expect((await call).json.given).toEqual({ stamped: 1 });
});

test('a call that middleware holds through a reload leaves no process behind', async () => {
  const held = join(tempDir(), 'held');
  const holding = middleware(`import { existsSync, writeFileSync } from 'node:fs';
    export default async (call, context, next) => {
      writeFileSync(${JSON.stringify(held)}, 'yes');
      while (!existsSync(${JSON.stringify(`${held}.go`)})) await new Promise((resolve) => setTimeout(resolve, 20));
      return next();
    }`);
  const namespaces = { all: { servers: ['s'], middleware: holding } };
  const { connect, configure, server } = await gateway({ servers: { s: scripted() }, namespaces });
  const call = (await connect()).call('s__echo');
  await expect.poll(() => existsSync(held), { timeout: 5000 }).toBe(true);
  configure({ servers: { s: scripted({ tools: ['other'] }) }, namespaces });
  await expect.poll(() => server.output.stderr, { timeout: 5000 }).toContain('reloaded');
  await sleep(200);
  writeFileSync(`${held}.go`, '');
  const { pid } = (await call).json;
  expect(pid).toBeTypeOf('number');
  await expect.poll(() => existsSync(`/proc/${pid}`), { timeout: 4000 }).toBe(false);
});

test('an edit that takes out the last server applies', async () => {
  const { connect, configure } = await gateway({ servers: { s: scripted() } });
  const client = await connect();
  expect(await toolNames(client)).toEqual(['s__echo']);
  configure({ servers: {} });
  await expect.poll(() => toolNames(client), { timeout: 4000 }).toEqual([]);
});

test('a server with no room for another caller is busy, and hides no other', async () => {
  const { url, token } = await gateway({ servers: { shared: scripted(), own: scripted({}, { perCaller: true }) } });
  const codeOf = async (bearer, tool) => {
    const response = await fetch(`${url}/tools/${tool}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${bearer}` },
    });
    return ((await response.json()) as { code?: string }).code;
  };
  for (let caller = 0; caller < 200; caller++) await codeOf(await token(), 'shared__echo');
  const late = await token();
  expect([await codeOf(late, 'shared__echo'), await codeOf(late, 'own__echo')]).toEqual([undefined, 'busy']);
});

test('why a server is down is told without what it was given, under whatever name', async () => {
  const script = join(tempDir(), 'failing.mjs');
  writeFileSync(script, 'console.error(...process.argv.slice(1), process.env.PAT); process.exit(1)');
  const { connect, server } = await gateway({
    servers: {
      child: {
        command: process.execPath,
        args: [script, '--pat=private-one', 'private-two'],
        env: { PAT: 'private-three' },
      },
      broken: { url: 'http://127.0.0.1:1', headers: { Team: 'private-six\nlines' } },
      remote: { url: 'http://127.0.0.1:1/mcp?k=private-five' },
    },
  });
  const client = await connect();
  let told = '';
  for (const name of ['child', 'broken', 'remote']) told += (await client.call(`${name}__echo`)).text;
  expect(told).toContain(`${script} --pat=[redacted]`);
  expect(told + server.output.stderr).not.toContain('private-');
});

test('once a hanging server has had its five seconds, no search for a name waits for it', async () => {
  const { connect } = await gateway({ servers: { stuck: scripted({ hang: true }), good: scripted() } });
  const client = await connect();
  await toolNames(client);
  const slow = client.call('good__echo', { sleep: 3000 }).then(() => 'the slow call');
  expect(await Promise.race([slow, client.call('stuck__echo').then(({ json }) => json.code)])).toBe('unavailable');
});
