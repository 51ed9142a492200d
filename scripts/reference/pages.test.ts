import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { workspace } from '../../testing/cutover.ts';
import { pages } from './pages.ts';

test.each(Object.keys(pages))('%s is up to date; if not, run `npm run docs`', (path) => {
  expect(readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8')).toBe(pages[path]());
});

test('the example configuration is a valid one', async () => {
  const [, example] = pages['docs/configuration.md']().match(/```yaml\n(.*?)```/s);
  const cutover = workspace(parse(example), { SHOP_PROD_URL: 'postgres://reader@127.0.0.1/shop' });
  expect(await cutover.token('--grant', 'shop/prod')).toMatch(/^\S+$/);
});
