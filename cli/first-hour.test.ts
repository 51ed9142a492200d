import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, test } from 'vitest';
import { parseDocument } from 'yaml';
import { onCleanup, tempDir } from '../testing/cleanup.ts';
import { BIN, startCommand, withCall } from '../testing/cutover.ts';
import { createDatabase } from '../testing/postgres.ts';

const program = (name: string) => createRequire(import.meta.url).resolve(`@modelcontextprotocol/${name}/dist/index.js`);
/** The client's entries start the built command, and evidence counts only for the build that they run. */
const { run: built } = await import(join(BIN, '../program.js'));
const NAMES = ['shop', 'outlet', 'billing'];

async function connect(entry: any) {
  const client = new Client({ name: 'editor', version: '1' });
  await client.connect(new StdioClientTransport({ ...entry, cwd: '/', stderr: 'ignore' }));
  onCleanup(() => client.close());
  return withCall(client);
}

test("a client's configuration is imported, and `status` leads from there to retirement", async () => {
  const dir = tempDir();
  const mcpServers: any = { files: { command: process.execPath, args: [program('server-filesystem'), dir] } };
  for (const name of NAMES) {
    const { url } = await createDatabase(
      `create table items as select n as id, '${name} ' || n as name from generate_series(1, 50) n`,
    );
    mcpServers[name] = { command: process.execPath, args: [program('server-postgres'), url] };
  }
  writeFileSync(join(dir, 'mcp.json'), JSON.stringify({ mcpServers }));
  async function cli(line: string, CUTOVER_TOKEN?: string) {
    const { status, stdout, stderr, json } = await startCommand(
      [...line.split(' '), '--json'],
      dir,
      { CUTOVER_TOKEN },
      built,
    ).done;
    expect(status, `${line}: ${stdout}${stderr}`).toBe(0);
    return json();
  }

  const entries = (await cli('import mcp.json')).client.mcpServers;
  const config = parseDocument(readFileSync(join(dir, 'cutover.yaml'), 'utf8'));
  // The latency of a busy test machine says nothing.
  const criteria = { quiet: { period: '500ms' }, parity: { sqlCalls: 20 }, health: { calls: 3, slackMs: 60_000 } };
  for (const name of NAMES) config.setIn(['legacy', name, 'criteria'], criteria);
  writeFileSync(join(dir, 'cutover.yaml'), String(config));
  await cli('doctor');
  expect((await (await connect(entries.cutover)).call('files__list_directory', { path: dir })).text).toContain(
    'mcp.json',
  );

  const operators = [];
  for (const name of ['first', 'second'])
    operators.push((await cli(`token create --name ${name} --scope operator --grant */*`)).token);
  for (const name of NAMES) {
    const client = await connect(entries[name]);
    const use = async () => {
      for (const id of [1, 2, 3])
        expect((await client.call('query', { sql: `select name from items where id = ${id}` })).json).toEqual([
          { name: `${name} ${id}` },
        ]);
    };
    const done: string[] = [];
    for (await use(); ; await use()) {
      const { stage, next } = (await cli('status')).migrations.find((one) => one.name === name);
      if (stage === 'retired') break;
      const command = next.command?.replace('cutover ', '') ?? '';
      if (command)
        await cli(
          command.replace('isolation', 'isolation --runs 0'),
          operators[done.filter((one) => one.includes('approve')).length],
        );
      expect(done.length, `${done} ${next.reason}`).toBeLessThan(30);
      if (!command) await sleep(200);
      done.push(command);
    }
    expect(
      done
        .filter((command) => command && !command.startsWith('parity'))
        .join(', ')
        .replaceAll(` ${name}`, ''),
    ).toBe(
      'route shadow, route unified, route legacy, route unified, decommission attest bypass, ' +
        'decommission approve, decommission approve, decommission retire',
    );
  }
});
