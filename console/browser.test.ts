import { writeFileSync } from 'node:fs';
import type { Browser, Page } from 'playwright-core';
import { beforeAll, expect, test } from 'vitest';
import { startBrowser } from '../testing/browser.ts';
import { signIn } from '../testing/console.ts';
import { connectClient } from '../testing/cutover.ts';
import { migration } from '../testing/migration.ts';

const HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script>';

let browser: Browser;
beforeAll(async () => {
  browser = await startBrowser();
});

const open = (page: Page, name: string) => page.getByRole('link', { name, exact: true }).click();
const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const shows = (page: Page, text: string) => page.getByText(text).first().waitFor();

async function confirm(page: Page, name: string) {
  await button(page, name).click();
  await page.getByRole('dialog').getByRole('button', { name }).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

test('two operators approve, one retires, the dossier verifies, and the other rolls back', async () => {
  const { server, operators, client, events, succeed, dir, gatherEvidence, becomeQuiet } = await migration();
  const first = await signIn(browser, server.url, operators.first!);
  await shows(first.page, 'No calls yet');
  await open(first.page, 'Checklist');
  await shows(first.page, 'Blocked');
  expect(await button(first.page, 'Approve').isDisabled()).toBe(true);

  await button(first.page, 'Attest bypass').click();
  await first.page.getByLabel('Note').fill(HOSTILE);
  await first.page.keyboard.press('Enter');
  await shows(first.page, `holds them. (${HOSTILE})`);

  await gatherEvidence();
  await button(first.page, 'Change mode').click();
  await first.page.getByLabel('Mode', { exact: true }).selectOption('canary');
  await first.page.getByLabel('Percent of callers').fill('25');
  await first.page.keyboard.press('Enter');
  await shows(first.page, 'old is in canary');
  await becomeQuiet();
  await first.page.reload();
  await shows(first.page, 'Lowered threshold');
  await confirm(first.page, 'Approve');
  await shows(first.page, 'Another operator must approve too');
  expect(await button(first.page, 'Retire').isDisabled()).toBe(true);

  const second = await signIn(browser, server.url, operators.second!);
  await open(second.page, 'Checklist');
  await confirm(second.page, 'Approve');
  await confirm(second.page, 'Retire');
  const dossier = (await second.page.getByText('old is retired').innerText()).match(/Dossier: (\S+\.json)/)![1]!;
  expect((await events('approval')).map(({ operator }) => operator)).toEqual(['first', 'second']);
  writeFileSync(`${dir}/events.jsonl`, await succeed('log', 'export'));
  expect(await succeed('decommission', 'verify', dossier, 'events.jsonl')).toContain('The log bears out');

  await confirm(first.page, 'Roll back');
  await client.call('query', { sql: 'select 1' });
  expect((await events('call')).at(-1).side).toBe('legacy');
  const moves = (await events('mode')).filter(({ operator }) => operator);
  expect(moves).toMatchObject([
    { to: 'canary', canary: { percent: 25 }, operator: 'first' },
    { to: 'legacy', operator: 'first' },
  ]);

  expect(await first.page.evaluate('localStorage.length + document.cookie.length')).toBe(0);
  await succeed('token', 'revoke', 'first');
  await shows(first.page, 'unknown, expired or revoked');
  await button(first.page, 'Sign in').waitFor();
  expect([...first.faults, ...second.faults]).toEqual([]);
  expect(server.output.stderr).not.toContain(operators.first);
});

test('a mismatch shows both answers with the differing cell marked, and hostile text stays text', async () => {
  const { server, operators, client, succeed, events } = await migration();
  await succeed('route', 'old', 'shadow');
  // The legacy server sets no time limit on a statement, and we do.
  const sql = `select 7 as "<b>id", '${HOSTILE}' || (current_setting('statement_timeout') = '0') as "<i>name"`;
  await client.call('query', { sql });
  await expect.poll(() => events('verdict')).toMatchObject([{ verdict: 'mismatch' }]);
  const { page, faults } = await signIn(browser, server.url, operators.first!);
  const injected = () => page.locator('main :is(img, script, b)').count();

  await open(page, 'Mismatches');
  await shows(page, sql);
  const marked = (side: string) =>
    page
      .getByRole('region', { name: `${side} answer` })
      .locator('mark')
      .allTextContents();
  expect([await marked('Legacy'), await marked('Unified')]).toEqual([[`"${HOSTILE}true"`], [`"${HOSTILE}false"`]]);
  expect(await injected()).toBe(0);

  await open(page, 'Calls');
  await shows(page, 'nightly-report');
  const stranger = await connectClient(`${server.url}/mcp`, operators.first!, `<b>${HOSTILE}`);
  await stranger.call(HOSTILE, { [HOSTILE]: HOSTILE });
  await button(page, HOSTILE).click();
  expect(await page.locator('main dt, main dd').allTextContents()).toEqual([HOSTILE, HOSTILE]);
  expect(await injected()).toBe(0);
  await page.getByLabel('Outcome').selectOption('refused');
  await page.getByText('nightly-report').waitFor({ state: 'detached' });
  await shows(page, '1 call. Searched the whole log.');

  await open(page, 'Try a tool');
  await page.getByLabel('sql').fill(`select '${HOSTILE}' as "<b>a", $1::int8 as b, '[9007199254740993]'::jsonb as c`);
  await page.getByLabel('params').fill('[9007199254740995]');
  await button(page, 'Run').click();
  await shows(page, '1 row');
  expect(await page.getByRole('cell').allTextContents()).toEqual([HOSTILE, '9007199254740995', '[9007199254740993]']);
  expect(await injected()).toBe(0);
  expect(faults).toEqual([]);
});

test('the theme follows the system until the operator chooses one, and the choice lasts', async () => {
  const { server, operators } = await migration();
  const { page } = await signIn(browser, server.url, operators.first!);
  const ground = () => page.evaluate('getComputedStyle(document.documentElement).backgroundColor');
  const light = await ground();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await ground()).not.toBe(light);
  await page.getByLabel('Theme').selectOption('light');
  await page.reload();
  expect(await ground()).toBe(light);
});

test('older calls join the list without a gap, and no page is wider than a phone', async () => {
  const { server, operators, gatherEvidence } = await migration();
  await gatherEvidence();
  const client = await connectClient(`${server.url}/mcp`, operators.first!);
  for (let count = 0; count < 60; count++) await client.call('whoami');
  const { page, faults } = await signIn(browser, server.url, operators.first!);
  await open(page, 'Calls');
  await shows(page, '50 calls. Searched back to');
  await button(page, 'Search older calls').click();
  await shows(page, '65 calls. Searched the whole log.');

  await page.setViewportSize({ width: 400, height: 800 });
  for (const link of await page.getByRole('navigation', { name: 'Pages' }).getByRole('link').all()) {
    await link.click();
    await page.getByRole('heading', { name: await link.innerText(), level: 1 }).waitFor();
    await page.locator('main :is(.card, .empty)').first().waitFor();
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(400);
  }
  expect(faults).toEqual([]);
});

test('the checklist offers each sign-off that a criterion asks for, and no other', async () => {
  const { server, operators, client, succeed, cli, events, gatherEvidence } = await migration();
  await gatherEvidence();
  const { page } = await signIn(browser, server.url, operators.first!);
  await open(page, 'Checklist');
  const offered = () => page.getByRole('button', { name: /^Attest / }).allTextContents();
  await expect.poll(offered).toEqual(['Attest bypass']);

  await succeed('route', 'old', 'unified');
  await client.call('qeury', { sql: 'select 1' }).catch(() => {});
  await client.call('query', { sql: 'selct 1' }).catch(() => {});
  await cli('parity', 'replay', 'old');
  await expect.poll(offered).toEqual(['Attest names', 'Attest parity', 'Attest bypass']);
  for (const item of ['names', 'parity']) {
    await button(page, `Attest ${item}`).press('Enter');
    await page.getByLabel('Note').press('Enter');
    await shows(page, `You attested ${item}`);
  }
  await expect.poll(offered).toEqual(['Attest bypass']);
  expect((await events('attestation')).map(({ item }) => item)).toEqual(['names', 'parity']);
});

test('no page shows a readiness that it cannot vouch for', async () => {
  const { server, operators, gatherEvidence, becomeQuiet } = await migration();
  await gatherEvidence();
  await becomeQuiet();
  const { page } = await signIn(browser, server.url, operators.first!);
  await shows(page, 'Silent since legacy');
  await page.goto(`${server.url}/console#page=checklist&shim=another`);
  await shows(page, 'No such legacy server is granted to you');
  await page.getByRole('link', { name: 'old Unified' }).click();
  await shows(page, 'Awaiting approval');
  await server.stop();
  await shows(page, 'Out of date');
  expect(await button(page, 'Approve').count()).toBe(0);
});

test('an operator without grants is told so, and not that there is nothing', async () => {
  const { server, token } = await migration();
  const { page } = await signIn(browser, server.url, await token('--scope', 'operator'));
  for (const name of ['Isolation', 'Gateway', 'Try a tool']) {
    await open(page, name);
    await shows(page, name === 'Gateway' ? 'The gateway is not granted to you' : 'No product is granted to you');
  }
});

test('the form offers only tools that are switched on', async () => {
  const { server, operators, succeed } = await migration();
  await succeed('switch', 'tool', 'query', 'off');
  const { page } = await signIn(browser, server.url, operators.first!);
  await open(page, 'Try a tool');
  await button(page, 'Run').click();
  await page.getByRole('region', { name: 'Result' }).waitFor();
  await succeed('switch', 'namespace', 'postgres', 'off');
  await shows(page, 'No tool is open to you');
});
