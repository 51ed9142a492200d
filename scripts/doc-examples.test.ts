import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { configSchema, loadConfig } from '../cli/config.ts';
import { tempDir } from '../testing/cleanup.ts';
import { startCommand } from '../testing/cutover.ts';
import { codeBlocks, commandsIn } from './doc-examples.ts';

/** With no action, a command line is parsed and checked, and nothing runs. */
const action = vi.spyOn(Command.prototype, 'action').mockReturnThis();
const cutover = (argv: string[]) => startCommand(argv, '.').done;
const ACCEPTED = { status: 0, stderr: '' };

/** Other programs' files have a `name` too. */
const KEYS = Object.keys(configSchema.in.shape).filter((key) => key !== 'name');
/** A block that leaves something out says so with an ellipsis. */
const configurations = codeBlocks('yaml').filter(
  ({ text }) => !text.includes('…') && Object.keys(parse(text)).some((key) => KEYS.includes(key)),
);
/** What an example may name without defining it. */
const SURROUNDINGS = {
  products: { shop: { schemas: ['app'], instances: { prod: { url: 'postgres://reader@localhost/shop' } } } },
  servers: { notes: { command: 'notes' } },
  namespaces: { dev: { servers: [] } },
  endpoints: { work: { namespaces: ['postgres'] } },
  profiles: { 'chat-bot': { namespaces: ['postgres'] } },
};
const commands = codeBlocks('sh').flatMap(({ place, text }) => commandsIn(text).map((argv) => ({ place, argv })));

test('the examples are found', () => {
  expect(configurations.length).toBeGreaterThan(15);
  expect(commands.length).toBeGreaterThan(35);
});

test.each(configurations)('the configuration at $place loads', ({ text }) => {
  const path = join(tempDir(), 'cutover.yaml');
  writeFileSync(path, JSON.stringify({ ...SURROUNDINGS, ...parse(text) }));
  const variables = [...text.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => [
    name,
    name!.endsWith('_URL') ? 'postgres://reader@localhost/shop' : 'a-value-of-some-length',
  ]);
  expect(() => loadConfig(path, Object.fromEntries(variables))).not.toThrow();
});

test.each(commands)('the command at $place is accepted: $argv', async ({ argv }) => {
  expect(await cutover(argv)).toMatchObject(ACCEPTED);
});

test.each(['parity isolate', 'parity isolation --sed 1', 'route shop'])('`%s` would be caught', async (line) => {
  expect((await cutover(line.split(' '))).status).toBe(2);
});

test("every command's help has an example of it, which is accepted", async () => {
  action.mockClear();
  await cutover(['--version']);
  const pathOf = (command: Command): string[] => (command.parent ? [...pathOf(command.parent), command.name()] : []);
  const paths = (action.mock.contexts as Command[]).map(pathOf);
  expect(paths).toContainEqual(['decommission', 'retire']);
  for (const path of [...paths, ...paths.filter((path) => path.length > 1).map((path) => path.slice(0, 1))]) {
    const [, examples = ''] = (await cutover([...path, '--help'])).stdout.split('\nExample:\n');
    const shown = commandsIn(examples);
    expect(shown[0]?.slice(0, path.length)).toEqual(path);
    for (const argv of shown) expect(await cutover(argv), argv.join(' ')).toMatchObject(ACCEPTED);
  }
});
