import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { tempDir } from '../../testing/cleanup.ts';
import { startCommand } from '../../testing/cutover.ts';
import { loadConfig } from '../config.ts';

const URL = 'postgres://reader:hunter2%23secret@db.internal/shop';
const postgres = (url = URL) => ({ command: 'npx', args: ['-y', '@modelcontextprotocol/server-postgres', url] });
const fitsSchema = new Ajv2020({ strict: false, validateFormats: false }).compile(
  JSON.parse(readFileSync('cutover.schema.json', 'utf8')),
);

async function imported(content: string | object, { file = 'client.json', dir = join(tempDir(), 'my prøject') } = {}) {
  mkdirSync(dirname(join(dir, file)), { recursive: true });
  writeFileSync(join(dir, file), typeof content === 'string' ? content : JSON.stringify(content));
  const result = await startCommand(['import', file, '--json'], dir).done;
  const read = (name: string) => readFileSync(join(dir, name), 'utf8');
  if (result.status === 0)
    expect(fitsSchema(parse(read('cutover.yaml'))), JSON.stringify(fitsSchema.errors)).toBe(true);
  return {
    ...result,
    dir,
    read,
    config: (environment = {}): any => loadConfig(join(dir, 'cutover.yaml'), environment),
  };
}

test('known Postgres servers become products with shims, the others servers, and no secret stays outside .env', async () => {
  const toolbox = { POSTGRES_HOST: 'h', POSTGRES_DATABASE: 'd', POSTGRES_USER: 'u', POSTGRES_PASSWORD: 'hunter2/#%41' };
  const mcpServers = {
    'Shop DB': postgres(),
    again: { command: 'docker', args: ['run', '-i', '--rm', 'mcp/postgres', URL] },
    hub: { command: 'npx', args: ['@bytebase/dbhub@2', '--dsn=postgresql://u:hunter2b@h/hub'] },
    box: { command: '/opt/toolbox', args: ['--prebuilt', 'postgres', '--stdio'], env: toolbox },
    mysql: { command: 'npx', args: ['@bytebase/dbhub', '--dsn', 'mysql://u:hunter2c@h/d'] },
    postgres: { command: 'uvx', args: ['postgres-mcp'], env: { DATABASE_URI: URL } },
    files: {
      command: 'fs',
      args: ['/home/my files', '--api-key', 'hunter2d', '-e', 'TOKEN=hunter2e'],
      autoApprove: [],
    },
    remote: { type: 'sse', url: 'https://me:hunter2f@x.example/sse?k=hunter2g', headers: { 'X-Team': 'hunter2h' } },
    off: { ...postgres(), disabled: true },
  };
  const { config, json, read, dir, stdout } = await imported({ mcpServers });
  const { products, legacy, servers, namespaces } = config();

  expect([...legacy].map(([name, { preset, product }]) => [name, preset, product].join())).toEqual([
    'Shop-DB,server-postgres,Shop-DB',
    'again,server-postgres,Shop-DB',
    'hub,dbhub,hub',
    'box,toolbox,box',
  ]);
  const passwords = [...products.values()].map(({ instances }) => instances.get('default').url.password);
  expect(passwords).toEqual(['hunter2#secret', 'hunter2b', toolbox.POSTGRES_PASSWORD]);
  expect(legacy.get('Shop-DB')).toMatchObject(postgres());
  expect(legacy.get('box').env).toEqual(toolbox);
  expect(namespaces.get('all').servers).toEqual(['mysql', 'postgres-server', 'files', 'remote', 'off']);
  expect(servers.get('files').args).toEqual(mcpServers.files.args);
  expect(servers.get('off').enabled).toBe(false);
  expect(servers.get('remote')).toMatchObject({
    transport: 'sse',
    url: 'https://x.example/sse?k=hunter2g',
    headers: { Authorization: `Basic ${btoa('me:hunter2f')}`, 'X-Team': 'hunter2h' },
  });

  expect(read('cutover.yaml') + stdout).not.toContain('hunter2');
  expect(read('cutover.yaml')).toContain('/home/my files');
  expect(statSync(join(dir, '.env')).mode & 0o777).toBe(0o600);
  expect(read('.gitignore')).toBe('.env\n.cutover/\n');
  expect(Object.keys(json().client.mcpServers)).toEqual(['Shop DB', 'again', 'hub', 'box', 'cutover']);
  expect(json().notes).toEqual([expect.stringContaining('postgres-server uses Postgres')]);
});

test("VS Code's file is read with its comments, commas and variables", async () => {
  const text = `\uFEFF{ // ours\r\n "inputs": [], "servers": { /* one */ "db": { "type": "stdio", "command": "npx",\r
    "args": ["@modelcontextprotocol/server-postgres", "\${input:db-url}",], },
    "fs": { "command": "fs", "args": ["\${workspaceFolder}/docs"], "env": { "A": "Bearer \${env:KEY}", "B": null } },},}`;
  const { config, json, dir } = await imported(text, { file: '.vscode/mcp.json' });
  expect(config).toThrow('the variable CUTOVER_INPUT_DB_URL is not set');
  expect(json().notes.join()).toContain('DB_URL, KEY');
  expect(json().client.servers.db).toMatchObject({
    type: 'stdio',
    env: { CUTOVER_INPUT_DB_URL: '${input:db-url}', KEY: '${env:KEY}' },
  });
  const { servers, legacy } = config({ CUTOVER_INPUT_DB_URL: URL, KEY: 'k' });
  expect(legacy.get('db').args).toContain(URL);
  expect(servers.get('fs')).toMatchObject({ args: [`${dir}/docs`], env: { A: 'Bearer k' }, cwd: dir });
});

test("Claude Code's projects and defaults are read, and a server's own variables are left to it", async () => {
  const remote = { command: 'mcp-remote', args: ['${HOST:-x.example}', '${AUTH}'], env: { AUTH: 'hunter2' } };
  const { config } = await imported({
    mcpServers: { db: postgres() },
    projects: { '/p': { mcpServers: { db: remote } } },
  });
  expect(config().servers.get('db-2')).toMatchObject({ args: ['x.example', '${AUTH}'], cwd: '/p' });
  expect(config({ HOST: 'y' }).servers.get('db-2').args[0]).toBe('y');
});

test('any value reaches its server as it was written, or is refused by name', async () => {
  const value = fc.string({ unit: fc.constantFrom(...'a1 \'"`#$\\n=:\n\té{'), maxLength: 10 });
  const property = fc.property(value, value, async (secret, arg) => {
    const { status, stderr, config } = await imported({
      mcpServers: { s: { command: 'x', args: [arg], env: { A: secret } } },
    });
    if (status === 0) expect(config().servers.get('s')).toMatchObject({ args: [arg], env: { A: secret } });
    else expect(stderr).toContain('cannot be written to a .env file');
  });
  await fc.assert(property, { seed: 9, numRuns: 150 });
});

test.each([
  ['-c', 'srv --token hunter2'],
  ['/opt/srv --token hunter2'],
  ['host=db user=u password=hunter2'],
  ['Server=db;User Id=u;Pwd=hunter2'],
  ['--config', '{"a":1,"apiKey":"hunter2"}'],
  ['--pass', 'hunter2'],
  ['--pwd=hunter2'],
  ['-p', 'hunter2'],
  ['--token', '-hunter2'],
  ['--apiKey', 'hunter2'],
  ['-H', 'X-Team: hunter2'],
  ['-e', 'DB_PW=hunter2'],
  ['u:hunter2@tcp(db)/x'],
  ['https://x.example/s/hunter2+a/b==/mcp'],
  ['hunter2'],
  ['db.internal', 'root', 'p@ss.hunter2'],
  ['--login', 'me', 'hunter2'],
  ['--pin=hunter2'],
  ['-P', 'hunter2'],
  ['-phunter2'],
  ['--password', '/hunter2'],
  ['npx', '-y', 'srv', 'hunter2'],
  ['docker', 'run', '--rm', 'srv', 'node', 'hunter2'],
])('the secret in %s %s goes to .env, and reaches its server', async (...args) => {
  const { read, stdout, config } = await imported({
    mcpServers: { s: { command: 'x', args }, line: { command: `x ${args.join(' ')}` } },
  });
  expect(read('cutover.yaml') + stdout).not.toContain('hunter2');
  expect(config().servers.get('s').args).toEqual(args);
});

test('packages, paths, images and plain URLs stay readable, and only Cutover itself is left out', async () => {
  const args = ['-y', '@a/b@1.2', 'C:\\My Files', '--port=80', 'ghcr.io/a/b:1', 'https://x.example/mcp', './cutover'];
  const { read } = await imported({
    mcpServers: { s: { command: 'npx', args }, own: { command: '/usr/bin/cutover', args: ['serve', '--stdio'] } },
  });
  expect(parse(read('cutover.yaml')).servers).toEqual({ s: { command: 'npx', args } });
});

test.each([
  'npx -y some-server@latest stdio',
  'uvx some-server --transport streamable-http',
  'cmd /c npx.cmd -y some-server',
  '/usr/bin/python3.12 -m some_server config.toml',
  'docker run -i --rm -e KEY mcp/some-server',
  'uv --directory /srv run main.py',
])('the program in `%s` stays readable', async (line) => {
  const [command, ...args] = line.split(' ');
  const { read } = await imported({ mcpServers: { s: { command, args, env: { KEY: 'k' } } } });
  expect(parse(read('cutover.yaml')).servers.s).toMatchObject({ command, args });
});

test("each of the client's prompts and settings has a variable of its own", async () => {
  const args = ['${input:api-key}', '${input:api_key}', '${env:API_KEY}', '${input:path}', '${config:a.b}'];
  const { json, config } = await imported({ servers: { s: { command: 'x', args }, t: { command: 'x', args } } });
  const { env } = json().client.servers.cutover;
  expect(Object.values(env)).toEqual(args);
  expect(env).not.toHaveProperty('PATH');
  const filled = Object.fromEntries(Object.keys(env).map((name, index) => [name, `value ${index}`]));
  expect(config(filled).servers.get('t').args).toEqual(Object.values(filled));
});

test.each([
  [{ command: 'x', sandboxEnabled: true }, 'sandbox'],
  [{ url: 'https://x.example', oauth: { clientId: 'a' } }, 'signs in'],
  [{ url: 'https://x.example', auth: { CLIENT_ID: 'a' } }, 'signs in'],
  [{ url: 'https://x.example', headersHelper: './token.sh' }, 'headers'],
  [{ type: 'ws', url: '${ADDRESS}' }, 'transport'],
  [{ type: 'http', url: 'unix:///tmp/server.sock' }, 'transport'],
])('%j stays with the client, which alone can run it so', async (entry, reason) => {
  const { json, config } = await imported({ mcpServers: { cutover: entry, other: { command: 'x' } } });
  expect([...config().servers.keys()]).toEqual(['other']);
  expect(json().outcomes[0].became).toMatch(new RegExp(`${reason}.*: keep it`));
  expect(Object.keys(json().client.mcpServers)).toEqual(['cutover-2']);
});

test("a server that is switched off in Claude Code's project stays so", async () => {
  const project = { mcpServers: { on: { command: 'x' }, off: { command: 'x' } }, disabledMcpServers: ['off'] };
  const { config } = await imported({ projects: { '/p': project } });
  expect([...config().servers.values()].map(({ enabled }) => enabled)).toEqual([true, false]);
});

test('variables and defaults are secret whatever their letters, and each server keeps its own', async () => {
  const env = { A: 'пароль', B: '!#%&*', C: '${C:-hunter2}' };
  const { read, stdout, config } = await imported({
    mcpServers: { one: { command: 'x', env }, two: { command: 'x', env } },
  });
  expect(read('cutover.yaml') + stdout).not.toMatch(/пароль|!#%|hunter2/);
  expect(config({ CUTOVER_ONE_A: 'changed' }).servers.get('two').env).toEqual({ ...env, C: 'hunter2' });
});

test("the client's variables are filled in after a dollar sign, and where the server gets them too", async () => {
  const s = { command: 'x', args: ['${KEY}', '$${KEY}'], env: { KEY: '${KEY}' } };
  const { config } = await imported({ mcpServers: { s } });
  expect(config({ KEY: 'k' }).servers.get('s').args).toEqual(['k', '$k']);
});

test.each(['p@ss', 'pa$s', '50%x'])('the password %s in a URL becomes a header', async (password) => {
  const { config } = await imported({ mcpServers: { s: { url: `https://me:${password}@x.example/mcp` } } });
  expect(config().servers.get('s')).toMatchObject({
    url: 'https://x.example/mcp',
    headers: { Authorization: `Basic ${btoa(`me:${password}`)}` },
  });
});

test('nothing is overwritten, and no secret goes into a file that git tracks', async () => {
  const dir = tempDir();
  const before = 'CUTOVER_DB_URL=mine';
  writeFileSync(join(dir, '.env'), before);
  writeFileSync(join(dir, '.gitignore'), 'node_modules');
  const git = (...argv: string[]) => execFileSync('git', argv, { cwd: dir, stdio: 'pipe' });
  git('init');
  git('add', '.env');
  const run = () => imported({ mcpServers: { db: postgres() } }, { dir });
  expect((await run()).stderr).toContain('Git tracks');
  expect(existsSync(join(dir, 'cutover.yaml'))).toBe(false);

  git('rm', '--cached', '.env');
  const { read } = await run();
  const files = () => ['cutover.yaml', '.env', '.gitignore'].map(read);
  const written = files();
  expect(written.slice(1)).toEqual([`${before}\nCUTOVER_DB_URL_2='${URL}'\n`, 'node_modules\n.env\n.cutover/\n']);
  expect(await run()).toMatchObject({ status: 2, stderr: expect.stringContaining('exists') });
  expect(files()).toEqual(written);
});

test.each([
  ['{\n"mcpServers": {"a": {"env": {"A": "hunter2" "B"}}}}', 'client.json:2: this is not valid JSON'],
  ['', 'not valid JSON'],
  ['[]', 'lists no server'],
  ['{"servers": {"a": {"command": "x", "envFile": "gone.env"}}}', /Cannot read .*gone\.env/],
  ['{"servers": {"a": {"url": "https://me:${PW}@x.example"}}}', 'a: the user or password in its url is a variable'],
  ['{"servers": {"a": {"command": "x", "args": ["${A:-hunter2}", "${A:-b}"]}}}', 'A has two different defaults'],
  ['{"mcpServers": {"a": {}, "b": {"command": "x", "args": "y"}}}', /a: needs either.*b\.args/],
])('%j is refused with its cause, and nothing is written', async (text, cause) => {
  const { status, stderr, dir } = await imported(text);
  expect([status, existsSync(join(dir, 'cutover.yaml'))]).toEqual([2, false]);
  expect(stderr).toMatch(cause);
  expect(stderr).not.toContain('hunter2');
});
