import { describe, expect, test } from 'vitest';
import { DAY, History, HOUR, MINUTE } from '../testing/history.ts';

const running = () => new History().start();

test('an empty log passes nothing', async () => {
  const { ready, criteria } = await new History().checklist();
  expect(ready).toBe(false);
  expect(criteria.map(({ id, status }) => `${id} ${status}`)).toEqual(
    ['names', 'parity', 'isolation', 'health', 'quiet', 'coverage', 'bypass', 'rollback', 'approval'].map(
      (id) => `${id} unknown`,
    ),
  );
});

describe('names', () => {
  test('passes when every call is valid, and lists what only the shim has', async () => {
    expect(await running().shadow(1).call('describe_table', {}).judge('names')).toMatch(
      /^pass: .*Only the shim has: describe_table/,
    );
  });

  test.each([
    ['run_sql', {}, 'no such tool'],
    ['query', { sql: 'select 1', limit: 5 }, 'no argument "limit"'],
    ['query', { sql: 5 }, 'sql must be string'],
  ])('fails on %s with %j, which legacy took', async (tool, args, problem) => {
    expect(await running().call(tool, args).judge('names')).toMatch(new RegExp(`^fail: .*${problem}`));
  });

  test("ignores a name that legacy rejected too, and the harness's calls", async () => {
    const history = running().shadow(1).call('qeury', {}, { outcome: 'error', code: 'upstream_error' });
    expect(await history.call('other', {}, { harness: true }).judge('names')).toMatch(/^pass/);
  });
});

describe('parity', () => {
  test('needs 299 distinct matching calls of a tool that takes SQL', async () => {
    const history = running().shadow(258).shadow(100);
    expect(await history.judge('parity')).toBe('unknown: 41 more distinct calls of `query` must match.');
    expect(await history.shadow(41, 258).judge('parity')).toMatch(/^pass/);
  });

  test('takes every input seen in place of 59 calls of another tool', async () => {
    const history = running().call('describe_table', { table: 'a' }).call('describe_table', { table: 'b' });
    expect(await history.verdict('describe_table', { table: 'a' }).judge('parity')).toMatch(/^unknown: 58 more/);
    expect(await history.verdict('describe_table', { table: 'b' }).judge('parity')).toMatch(/^pass/);
  });

  test('counts no vacuous verdict', async () => {
    expect(await running().shadow(299, 0, 'vacuous').judge('parity')).toMatch(/^unknown: 299 more/);
  });

  test('needs every shape compared on a real call, and shows generated calls apart', async () => {
    const rare = { sql: 'select * from rare' };
    const history = running().shadow(298).call('query', rare).verdict('query', rare, 'match', { source: 'generated' });
    expect(await history.judge('parity')).toMatch(
      /^unknown: 1 query shape must be compared, such as `select \* from rare`/,
    );
    history.verdict('query', { sql: 'select * from  rare' });
    expect(await history.judge('parity')).toMatch(/^pass: .*299 of `query` and 1 generated/);
  });

  test('keeps a mismatch open through a good retry and a redeploy, until that call matches on the new build', async () => {
    const history = running().shadow(1, 0, 'mismatch').shadow(299);
    expect(await history.judge('parity')).toMatch(/^fail: 1 mismatch is open/);
    history.build = 'build-2';
    expect(await history.shadow(299, 1).judge('parity')).toMatch(/^fail: 1 mismatch is open/);
    expect(await history.shadow(1).judge('parity')).toMatch(/^pass/);
    history.build = 'build-1';
    expect(await history.judge('parity')).toMatch(/^fail: 1 mismatch is open/);
  });

  test('counts nothing from another build or configuration, or older than 7 days', async () => {
    for (const change of [{ build: 'other' }, { configuration: 'other' }, { now: new History().now + 7 * DAY }]) {
      expect(await Object.assign(running().shadow(299), change).judge('parity')).toMatch(/^unknown: 299 more/);
    }
  });

  test('allows 5% inconclusive, and no more', async () => {
    const history = running().shadow(380).shadow(20, 380, 'inconclusive');
    expect(await history.judge('parity')).toMatch(/^pass/);
    expect(await history.shadow(1, 400, 'inconclusive').judge('parity')).toMatch(/^fail: 21 of 401/);
  });

  test('blocks on a call that legacy took and we would refuse', async () => {
    const history = running()
      .shadow(299)
      .verdict('query', { sql: 'select close(1)' }, 'skipped', { reason: 'function_refused' });
    expect(await history.judge('parity')).toMatch(/^fail: 1 call that legacy took would be refused/);
  });

  test('blocks on a used tool that writes', async () => {
    expect(await running().shadow(299).call('vacuum_table', {}).judge('parity')).toMatch(
      /^unknown: `vacuum_table` writes/,
    );
  });
});

describe('isolation', () => {
  test('counts for 24 hours', async () => {
    const history = running().isolation();
    expect(await history.wait(23 * HOUR).judge('isolation')).toMatch(/^pass/);
    expect(await history.wait(HOUR).judge('isolation')).toMatch(/^unknown/);
  });

  test('is voided by another build, a changed target or a new one', async () => {
    const { targets } = new History();
    for (const change of [
      { build: 'other' },
      { targets: { ...targets, 'outlet/prod': 'moved' } },
      { targets: { ...targets, 'new/prod': 'n' } },
    ]) {
      expect(await Object.assign(running().isolation(), change).judge('isolation')).toMatch(/^unknown/);
    }
  });

  test('stays failed through a good retry on the same build', async () => {
    const history = running().isolation('failed').isolation();
    expect(await history.judge('isolation')).toMatch(/^fail: .*seed 7/);
    history.build = 'build-2';
    expect(await history.isolation().judge('isolation')).toMatch(/^pass/);
  });
});

describe('quiet', () => {
  test('starts again with each real call, so that a monthly caller keeps it blocked', async () => {
    const history = running()
      .shadow(1)
      .wait(30 * DAY)
      .shadow(1)
      .wait(34 * DAY);
    expect(await history.judge('quiet')).toMatch(
      /^fail: `nightly-report` last reached legacy at 2027-01-31 .* Earliest date: 2027-03-07/,
    );
    history
      .call('query', { sql: 'select 1' }, { harness: true })
      .call('query', { sql: 'select 1' }, { side: 'unified' });
    expect(await history.wait(DAY).judge('quiet')).toMatch(/^pass/);
  });

  test('grows by the day that the shim was down, but not by a restart', async () => {
    const history = running()
      .wait(DAY)
      .stop()
      .wait(DAY)
      .start()
      .wait(DAY)
      .stop()
      .wait(10 * MINUTE)
      .start();
    expect(await history.wait(33 * DAY - 11 * MINUTE).judge('quiet')).toMatch(
      /^unknown: .*no shim was watching for 1 day/,
    );
    expect(await history.wait(MINUTE).judge('quiet')).toMatch(/^pass/);
  });

  test('is not earned while no shim runs, or while its writer is silent', async () => {
    expect(
      await running()
        .stop()
        .wait(90 * DAY)
        .judge('quiet'),
    ).toMatch(/^unknown/);
    expect(
      await running()
        .wait(90 * DAY, false)
        .stop()
        .judge('quiet'),
    ).toMatch(/^unknown/);
  });

  test('takes a stdio shim as watching from its start to its exit', async () => {
    expect(
      await new History()
        .start('stdio')
        .wait(35 * DAY, false)
        .stop()
        .judge('quiet'),
    ).toMatch(/^pass/);
  });
});
