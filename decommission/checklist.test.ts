import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DAY, History, HOUR, MINUTE, migrated } from '../testing/history.ts';
import { criteriaSchema } from './settings.ts';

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
    expect(await history.stop().start().shadow(299, 1).judge('parity')).toMatch(/^fail: 1 mismatch is open/);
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

  test('blocks when a planted change survived, or none was planted', async () => {
    const survived = { plants: { planted: 3, survived: ['changed_value'] } };
    expect(
      await running().shadow(299).verdict('query', { sql: 'select 1' }, 'match', survived).judge('parity'),
    ).toMatch(/^fail: 1 of 900 planted/);
    const history = Object.assign(running().call('query', { sql: 'select 1' }), {
      settings: { parity: { sqlCalls: 1 } },
    });
    expect(await history.verdict('query', { sql: 'select 1' }, 'match', { plants: undefined }).judge('parity')).toMatch(
      /^unknown: No change was planted/,
    );
  });

  test('opens a waived mismatch again when its waiver expires or is removed', async () => {
    const history = running().shadow(1, 999, 'mismatch');
    const waivers = [{ name: 'offset', expires: new Date(history.now + DAY).toISOString() }];
    Object.assign(history, {
      configuration: `${history.configuration}.waived`,
      waivers: { offset: history.now + DAY },
    });
    history.shadow(299).verdict('query', { sql: 'select 999' }, 'waived', { waivers });
    expect(await history.judge('parity')).toMatch(/^pass/);
    expect(await history.wait(DAY).judge('parity')).toMatch(/^fail: 1 mismatch/);
    expect(await Object.assign(history, { waivers: { offset: history.now + DAY } }).judge('parity')).toMatch(/^pass/);
    expect(await Object.assign(history, { waivers: {} }).judge('parity')).toMatch(/^fail: 1 mismatch/);
  });

  test('takes a sign-off for a used tool that writes', async () => {
    expect(await running().shadow(299).call('vacuum_table', {}).attest('tool:vacuum_table').judge('parity')).toMatch(
      /^pass: .*`first` signed off/,
    );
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
      /^unknown: .*No shim was watching for 1 day/,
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

describe('health', () => {
  const timed = (count: number, legacy: number, candidate: number, history = running()) => {
    const sides = { legacy: { ms: legacy, failed: false }, candidate: { ms: candidate, failed: false } };
    for (let id = 0; id < count; id++) history.verdict('query', { sql: `select ${id}` }, 'match', sides);
    return history;
  };

  test.each([
    [58, 100, 100, 'unknown: 1 more call'],
    [59, 100, 120, 'pass'],
    [59, 100, 121, 'fail: Our p95 is 121.0 ms'],
    [59, 1, 6, 'pass'],
    [59, 1, 6.1, 'fail'],
  ])('%i calls, %d ms on legacy and %d ms on ours: %s', async (count, legacy, candidate, expected) => {
    expect(await timed(count, legacy, candidate).judge('health')).toMatch(new RegExp(`^${expected}`));
  });

  test('lets one call in twenty be slow, and no more', async () => {
    expect(await timed(5, 1, 500, timed(95, 1, 1)).judge('health')).toMatch(/^pass/);
    expect(await timed(6, 1, 500, timed(94, 1, 1)).judge('health')).toMatch(/^fail/);
  });

  test('fails on one error more than legacy', async () => {
    const history = timed(59, 1, 1).verdict('query', { sql: 'select 0' }, 'mismatch', {
      candidate: { ms: 1, failed: true },
    });
    expect(await history.judge('health')).toMatch(/^fail: We had 1 error against legacy's 0/);
  });
});

describe('coverage', () => {
  test('reads an expired start of the log as unknown, until an operator accepts it and a new period passes', async () => {
    const history = migrated().wait(HOUR);
    const kept = () => history.events.slice(1);
    expect(await history.blocking(kept())).toEqual(['coverage', 'approval']);
    expect(await history.attest('coverage', { lost: 1 }).blocking(kept())).toEqual(['quiet', 'approval']);
    expect(await history.wait(HOUR).blocking(kept())).toEqual(['approval']);
    expect(await history.blocking(history.events.slice(2))).toContain('coverage');
  });

  test('never reads the time around a missing event as quiet', async () => {
    const history = migrated();
    expect(await history.blocking(history.events.toSpliced(-3, 1))).toEqual(['quiet', 'coverage', 'approval']);
  });

  test('waits for a machine that fell silent while serving, but not for a process that was killed', async () => {
    const history = migrated();
    const elsewhere = { ...history.events[0], writer: 'far', store: 'there', position: 1 };
    expect(await history.blocking([elsewhere, ...history.events])).toContain('coverage');
    expect(
      await history
        .wait(5 * MINUTE, false)
        .start()
        .blocking(),
    ).toEqual(['approval']);
  });
});

test('bypass needs an attestation, from which the quiet period then counts', async () => {
  const history = running().wait(35 * DAY);
  expect([await history.judge('bypass'), await history.judge('quiet')].map((line) => line.split(':')[0])).toEqual([
    'unknown',
    'pass',
  ]);
  expect(await history.attest('bypass').judge('bypass')).toMatch(/^pass: `first` attested/);
  expect(await history.judge('quiet')).toMatch(/^unknown: It counts from the rotation/);
});

test('rollback needs a real call served by legacy after a return from our answers', async () => {
  const served = (history: History, more = {}) =>
    history.call('query', { sql: 'select 1' }, { mode: 'legacy', ...more });
  const history = served(running().route('legacy', 'shadow').route('shadow', 'legacy'));
  history.route('legacy', 'canary').route('canary', 'legacy');
  expect(await served(served(history, { harness: true }), { outcome: 'error' }).judge('rollback')).toMatch(/^unknown/);
  expect(await served(history).judge('rollback')).toMatch(/^pass/);
});

describe('approval', () => {
  test('needs two different operators, and survives more good evidence', async () => {
    const history = await migrated().approve('first', 'first');
    expect(await history.judge('approval')).toMatch(/^unknown: `first` approved .* 1 more operator/);
    await history.approve('second');
    history.verdict('query', { sql: 'select 77' }).isolation().call('query', { sql: 'select 1' }, { side: 'unified' });
    expect((await history.checklist()).ready).toBe(true);
  });

  test.each<[string, (history: History) => unknown]>([
    ['a mismatch', (history) => history.verdict('query', { sql: 'select 5' }, 'mismatch')],
    [
      'a caller on legacy, even once it is quiet again',
      (history) => history.call('query', { sql: 'select 1' }).wait(HOUR),
    ],
    ['a new build', (history) => (history.build = 'build-2')],
    ['a new configuration', (history) => (history.configuration = 'other')],
    ['a lowered threshold', (history) => (history.settings = { ...history.settings, isolation: { maxAge: '9d' } })],
  ])('is voided by %s', async (_, change) => {
    const history = await migrated().approve('first', 'second');
    change(history);
    expect(await history.judge('approval')).toMatch(/^unknown: A failure or a change has voided/);
  });
});

describe('settings', () => {
  test('a threshold below the default is shown, and one above is not', async () => {
    const history = Object.assign(running(), { settings: { quiet: { period: '1h' }, parity: { sqlCalls: 1000 } } });
    expect(await history.judge('quiet')).toMatch(/Weaker than the default: period is 1 hour, not 35 days\.$/);
    expect(await history.judge('parity')).not.toMatch(/Weaker/);
  });

  test("a team's own item blocks until it is attested", async () => {
    const history = migrated();
    history.settings = { ...history.settings, manual: { runbook: 'The runbook names the new server.' } };
    expect(await history.blocking()).toEqual(['runbook', 'approval']);
    expect(await history.attest('runbook').blocking()).toEqual(['approval']);
  });

  test.each([{ quite: {} }, { quiet: { days: 3 } }, { manual: { quiet: 'x' } }])('%j is an error', (settings) => {
    expect(criteriaSchema.safeParse(settings).success).toBe(false);
  });
});

describe('a blocked checklist', () => {
  const failures: ((history: History) => unknown)[] = [
    (history) => history.verdict('query', { sql: 'select 3' }, 'mismatch'),
    (history) => history.verdict('query', { sql: 'select f()' }, 'skipped', { reason: 'function_refused' }),
    (history) =>
      history.verdict('query', { sql: 'select 4' }, 'match', { plants: { planted: 1, survived: ['dropped_row'] } }),
    (history) => history.isolation('failed'),
    (history) => history.call('query', { sql: 'select 1' }),
    (history) => history.call('run_sql', {}, { side: 'unified', outcome: 'refused', code: 'unknown_tool' }),
    (history) => history.call('query', { sql: 'select from new_shape' }, { side: 'unified' }),
  ];
  const others: typeof failures = [
    (history) => history.verdict('query', { sql: 'select 3' }),
    (history) => history.isolation(),
    (history) => history.stop().start(),
    (history) => history.wait(5 * MINUTE),
    (history) => history.approve('first', 'second'),
  ];
  const steps = fc.array(fc.constantFrom(...failures, ...others), { maxLength: 5 });

  /** It ends with the heartbeat that a check appends before it reads. */
  async function blocked(before, failure, after) {
    const history = await migrated().approve('first', 'second');
    for (const step of [...before, failure, ...after]) await step(history);
    return history.start();
  }

  test('never turns ready by losing events: coverage notices every loss', async () => {
    const lost = fc.array(fc.tuple(fc.nat(), fc.integer({ min: 1, max: 12 })), { minLength: 1, maxLength: 3 });
    const holds = fc.property(
      steps,
      fc.constantFrom(...failures),
      steps,
      lost,
      async (before, failure, after, runs) => {
        const history = await blocked(before, failure, after);
        const last = history.events.length - 1;
        // Counted from the end, where the failures are.
        const isLost = (index: number) =>
          runs.some(([end, length]) => index < last - (end % 30) && index >= last - (end % 30) - length);
        expect(await history.blocking(history.events.filter((_, index) => !isLost(index)))).toContain('coverage');
      },
    );
    await fc.assert(holds, { seed: 11, numRuns: 300 });
  });

  test('stays blocked whatever fails or succeeds before and after, and whatever is delivered twice', async () => {
    const holds = fc.property(
      steps,
      fc.constantFrom(...failures),
      steps,
      fc.nat(),
      async (before, failure, after, cut) => {
        const history = await blocked(before, failure, after);
        const checklist = await history.checklist();
        expect(checklist.ready).toBe(false);
        expect(
          await history.checklist([...history.events, ...history.events.slice(cut % history.events.length)]),
        ).toEqual(checklist);
      },
    );
    await fc.assert(holds, { seed: 12, numRuns: 300 });
  });
});

test('a shape whose comparisons gave no evidence is named to those who approve', async () => {
  const call = { sql: 'select id from gone' };
  const history = migrated().call('query', call, { side: 'unified' }).verdict('query', call, 'vacuous');
  expect(await history.judge('parity')).toMatch(/^pass: .*1 query shape gave no evidence .* `select id from gone`/);
});

test('evidence of an earlier build counts again after a downgrade', async () => {
  const history = migrated();
  Object.assign(history, { build: 'build-2' }).stop().start().shadow(1);
  expect(await history.blocking()).toContain('parity');
  Object.assign(history, { build: 'build-1' }).stop().start();
  expect(await history.blocking()).not.toContain('parity');
});
