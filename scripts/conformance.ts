// Runs the official conformance suite through the gateway: `npm run conformance [-- stdio|http]`.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import getPort from 'get-port';
import { stringify } from 'yaml';
import { Shutdown } from '../core/shutdown.ts';
import { startFixture } from '../testing/fixture/start.ts';
import { passOn } from '../testing/identity.ts';

const SUITE = '@modelcontextprotocol/conformance';
const VERSION = '0.2.0-alpha.12';
const root = join(import.meta.dirname, '..');
const home = join(root, '.cache', `conformance-${VERSION}`);
const suite = join(home, 'node_modules', SUITE, 'dist/index.js');
const cutover = [join(root, 'cli/main.ts')];

/** The suite sends no token. This adds one, and keeps Host and Origin. */
async function proxyTo(port: number, token: string): Promise<Server> {
  const proxy = createServer((request, response) =>
    passOn(request, response, `http://127.0.0.1:${port}`, { authorization: `Bearer ${token}` }),
  );
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return proxy;
}

async function passes(revision: string, transport: string, shutdown: Shutdown): Promise<boolean> {
  const cwd = mkdtempSync(join(tmpdir(), 'cutover-conformance-'));
  shutdown.defer(() => rmSync(cwd, { recursive: true }));
  const fixture = await startFixture(revision.slice(0, 4), transport);
  shutdown.defer(fixture.stop);
  const port = await getPort({ host: '127.0.0.1' });
  const config = {
    listen: `127.0.0.1:${port}`,
    servers: { fixture: { ...fixture.entry, prefix: '' } },
    namespaces: { all: { servers: ['fixture'] } },
    endpoints: { work: { namespaces: ['all'] } },
  };
  writeFileSync(join(cwd, 'cutover.yaml'), stringify(config));
  const create = [...cutover, 'token', 'create', '--name', 'suite', '--endpoint', 'work'];
  const token = execFileSync(process.execPath, create, { cwd, encoding: 'utf8' }).trim();

  const gateway = spawn(process.execPath, [...cutover, 'serve'], { cwd, stdio: ['ignore', 'inherit', 'pipe'] });
  const exited = once(gateway, 'exit');
  shutdown.defer(() => gateway.kill() && exited);
  await new Promise((resolve, reject) => {
    gateway.stderr.on('data', (text) =>
      String(text).includes('Listening on') ? resolve(text) : console.error(`${text}`),
    );
    void exited.then(() => reject(new Error('The gateway ended.')));
  });
  const proxy = shutdown.own(await proxyTo(port, token));

  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp/work`;
  const details = join(home, 'results', revision);
  rmSync(details, { recursive: true, force: true });
  const run = spawn(
    process.execPath,
    [suite, 'server', '--url', url, '--requirements', revision, '--output-dir', details],
    { cwd, stdio: 'inherit' },
  );
  return (await once(run, 'exit'))[0] === 0;
}

if (!existsSync(suite)) {
  mkdirSync(home, { recursive: true });
  execFileSync('npm', ['install', '--prefix', home, '--ignore-scripts', `${SUITE}@${VERSION}`], { stdio: 'inherit' });
}
for (const revision of ['2026-07-28', '2025-11-25']) {
  const shutdown = new Shutdown();
  if (!(await passes(revision, process.argv[2] ?? 'http', shutdown).finally(() => shutdown.close())))
    process.exitCode = 1;
}
