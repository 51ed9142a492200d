import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { product, workspace } from '../../testing/cutover.ts';
import { scripted } from '../../testing/gateway.ts';
import { startNats } from '../../testing/nats.ts';
import { createDatabase } from '../../testing/postgres.ts';

async function problemsOf(place: ReturnType<typeof workspace>) {
  const { status, json, stdout } = await place.cli('doctor', '--json');
  const findings: any[] = json().findings;
  const problems = findings.filter((finding) => finding.status !== 'ok');
  return {
    status,
    stdout,
    findings,
    problems,
    lines: problems.map((one) => `${one.status} ${one.subject}: ${one.message}`),
  };
}

test('a role with too much power is reported, and its fixes leave nothing to report', async () => {
  const database = await createDatabase(
    'create schema app; create table app.a (id int); create table app.b (id int); create table public.c (id int)',
  );
  const role = `r_${database.name}`;
  await database.query(`create role ${role} login password 'p' createdb bypassrls in role pg_read_server_files;
    grant usage on schema app to ${role}; grant select, update (id) on app.a to ${role}; grant select on public.c to ${role}`);
  const url = Object.assign(new URL(database.url), { username: role, password: 'p' }).href;
  const place = workspace({
    products: { shop: product(url) },
    nats: { url: (await startNats()).url },
    servers: { s: scripted({}) },
  });

  const { status, problems, lines } = await problemsOf(place);
  expect(status).toBe(0);
  expect(lines.map((line) => line.replace('warn database shop/prod: ', ''))).toEqual([
    'It cannot read some tables in app.',
    'It has createdb, bypassrls, and needs only to read.',
    'It is a member of pg_read_server_files.',
    'It can write to tables in app.',
    'It can read tables outside the product, in public.',
  ]);
  for (const { fix } of problems) await database.query(fix.replace(/^.*: /, ''));
  const after = await problemsOf(place);
  expect(after.lines).toEqual([]);
  expect(after.findings.map(({ subject }) => subject)).toEqual([
    'configuration',
    'log',
    'NATS',
    'database shop/prod',
    'server s',
  ]);
});

test('all that is wrong is reported in one run, each with a fix and without secrets', async () => {
  const { url } = await createDatabase('create table t (id int)');
  const wrong = Object.assign(new URL(url), { password: 'hunter2-wrong' }).href;
  const place = workspace({
    nats: { url: 'nats://127.0.0.1:1' },
    products: { locked: product(wrong), slip: product(url, ['ap', 'public'], { denyTables: ['public.tt'] }) },
    legacy: {
      old: { command: 'sh', args: ['-c', 'echo $TOKEN >&2'], env: { TOKEN: 'hunter2-token' }, product: 'slip' },
    },
    servers: { gone: { command: 'no-such-program' }, off: { command: 'no-such-program', enabled: false } },
  });
  writeFileSync(join(place.dir, '.env'), '', { mode: 0o644 });
  const { status, lines, problems, stdout } = await problemsOf(place);
  expect(status).toBe(1);
  expect(lines).toEqual(
    [
      /^warn .env/,
      /^fail NATS/,
      /^fail database locked.*password authentication failed/,
      /^fail database slip.*denial matches nothing/,
      /^fail database slip.*no schema ap/,
      /^warn database slip.*superuser/,
      /^fail legacy old/,
      /^fail server gone.*ENOENT/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(problems.filter(({ fix }) => !fix)).toEqual([]);
  expect(stdout).not.toContain('hunter2');
});

test('each mistake in the configuration is a finding', async () => {
  const { status, lines } = await problemsOf(workspace({ prodcuts: {}, dataDir: '${NOWHERE}' }));
  expect([status, ...lines]).toEqual([
    1,
    expect.stringContaining('Did you mean "products"?'),
    expect.stringContaining('NOWHERE'),
  ]);
});
