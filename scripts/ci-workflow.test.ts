import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { tempDir } from '../testing/cleanup.ts';
import { startCommand } from '../testing/cutover.ts';
import { migration } from '../testing/migration.ts';
import { startNats } from '../testing/nats.ts';
import { codeBlocks, commandsIn } from './doc-examples.ts';

test("the documented workflow reports the servers' evidence from a fresh runner, and spoils none", async () => {
  const [workflow] = codeBlocks('yaml', ['docs/ci.md']);
  const steps: { run?: string }[] = parse(workflow!.text).jobs.evidence.steps;
  const commands = steps
    .flatMap(({ run = '' }) => commandsIn(run))
    .map((argv) => argv.map((word) => (word === 'shop' ? 'old' : word)));

  const servers = await migration({ nats: { url: (await startNats()).url } });
  await servers.gatherEvidence();

  async function runJob() {
    const runner = tempDir();
    copyFileSync(join(servers.dir, 'cutover.yaml'), join(runner, 'cutover.yaml'));
    const statuses = [];
    for (const argv of commands) statuses.push((await startCommand(argv, runner).done).status);
    const [isolation, check] = commands.map((argv) => readFileSync(join(runner, argv.at(-1)!), 'utf8'));
    return { statuses, isolation, check };
  }

  const underWay = await runJob();
  expect(underWay.statuses).toEqual([0, 1]);
  expect(underWay.isolation).toContain('**Holds.**');
  expect(underWay.check).toContain('**Does not hold.**');
  expect(await servers.events('isolation')).toHaveLength(2);

  await servers.becomeQuiet();
  for (const operator of ['first', 'second'])
    expect(await servers.as(operator, 'decommission', 'approve', 'old')).toMatchObject({ status: 0 });
  expect(await runJob()).toMatchObject({ statuses: [0, 0], check: expect.stringContaining('**Holds.**') });
});
