import { expect, test } from 'vitest';
import { gateway, scripted, toolNames } from '../../testing/gateway.ts';
import { fixture } from '../../testing/passthrough.ts';

const notes = scripted({ tools: ['add', 'delete'] });
const warningsOf = ({ output }) => output.stderr.match(/The \w+ \w+ excludes [^,]+/g) ?? [];

test('an excluded name that matches nothing is reported once, and the other tools stay', async () => {
  const { connect, server } = await gateway({
    servers: { notes },
    namespaces: {
      dev: { servers: ['notes'], exclude: ['notes__delte'] },
      db: { servers: ['postgres.query'], exclude: ['qeury'] },
    },
    profiles: { bot: { exclude: ['notes__ad'] } },
  });
  for (const client of [await connect(), await connect('--profile', 'bot')])
    expect(await toolNames(client)).toEqual(expect.arrayContaining(['notes__add', 'notes__delete']));
  expect(warningsOf(server).sort()).toEqual([
    'The namespace db excludes qeury',
    'The namespace dev excludes notes__delte',
    'The profile bot excludes notes__ad',
  ]);
});

test('it is reported also where callers never list', async () => {
  const { connect, server } = await gateway({
    servers: { notes },
    namespaces: { dev: { servers: ['notes'], exclude: ['notes__delte'] } },
  });
  await (await connect()).call('notes__add');
  await expect.poll(() => warningsOf(server)).toEqual(['The namespace dev excludes notes__delte']);
});

test('patterns, prompts, URIs, new names and the names of a server that is down are not reported', async () => {
  const { connect, server } = await gateway({
    servers: { notes, f: await fixture('2025 stdio'), down: scripted({ dieOnListing: true }) },
    namespaces: {
      dev: {
        servers: ['notes', 'f', 'down'],
        tools: { notes__add: { name: 'jot' } },
        exclude: ['notes__delete', 'notes__x*', 'f__test_simple_prompt', 'f__test://template/1/data', 'down__echo'],
      },
    },
    profiles: { bot: { exclude: ['jot', 'query'] } },
  });
  expect(await toolNames(await connect('--profile', 'bot'))).not.toContain('jot');
  expect(warningsOf(server)).toEqual([]);
});
