import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { workspace } from '../testing/cutover.ts';

test('an edit made while the server starts is applied', async () => {
  const servers = { s: { command: process.execPath, args: ['--version'] } };
  const namespaces = { all: { servers: ['s'] } };
  const { dir, configure, serve } = workspace({ dataDir: 'data', servers, namespaces });
  const starting = serve();
  // The folder appears once the file has been read, and before the server listens.
  while (!existsSync(join(dir, 'data'))) await setImmediate();
  configure({ dataDir: 'data', servers, namespaces, endpoints: { late: { namespaces: ['all'] } } });
  const { output } = await starting;
  await expect.poll(() => output.stderr, { timeout: 5000 }).toContain('The configuration is reloaded.');
});
