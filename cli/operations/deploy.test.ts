import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfig } from '../config.ts';

const root = join(import.meta.dirname, '../..');
const read = (file: string) => readFileSync(join(root, file), 'utf8');

test('the example configuration loads with what the compose file gives it, and fits its port and volume', () => {
  const { cutover } = parse(read('deploy/compose.yaml').replaceAll(/\$\{\w+:\?\}/g, 'a-password')).services;
  const { listen, dataDir, products } = loadConfig(join(root, 'deploy/cutover.yaml'), cutover.environment);
  expect([...products.keys()]).toEqual(['shop']);
  expect(cutover.ports).toEqual([`127.0.0.1:8787:${listen.port}`]);
  expect(cutover.volumes).toContain(`cutover:${dataDir}`);
});

test("the image's build is given its script and every folder that is compiled", () => {
  const [script] = JSON.parse(read('package.json')).scripts.build.match(/scripts\/\S+/);
  const paths: string[] = [script, ...JSON.parse(read('tsconfig.json')).include];
  expect(read('.dockerignore').split('\n')).toEqual(expect.arrayContaining(paths.map((path) => `!${path}`)));
});
