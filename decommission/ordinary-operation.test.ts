import { describe, expect, test } from 'vitest';
import { DAY, History, HOUR, MINUTE, migrated } from '../testing/history.ts';

const running = () => new History().start();
const inUnified = { mode: 'unified', side: 'unified' };
const replayed = { source: 'replay' };

describe('is not taken for safe', () => {
  test.each(['insert into audit values (1)', 'set role x; select 1'])('%s, which no comparison saw', async (sql) => {
    const history = running().call('query', { sql }, { mode: 'legacy' }).shadow(299);
    expect(await history.judge('parity')).toContain(`unknown: 1 query shape must be compared, such as \`${sql}\``);
    history.waivers = { writes: history.now + DAY };
    const waivers = [{ name: 'writes', expires: new Date(history.now + DAY).toISOString() }];
    expect(await history.verdict('query', { sql }, 'waived', { waivers }).judge('parity')).toMatch(/^pass/);
  });

  test('a difference that was waived from the start, once its waiver expires', async () => {
    const history = running().shadow(299);
    history.waivers = { offset: history.now + HOUR };
    const waivers = [{ name: 'offset', expires: new Date(history.now + HOUR).toISOString() }];
    const args = { sql: 'table t offset 1' };
    history.call('query', args).verdict('query', args, 'waived', { waivers });
    expect(await history.judge('parity')).toMatch(/^pass/);
    expect(await history.wait(HOUR).judge('parity')).toMatch(/^fail: .*expired: `offset`/);
    history.waivers = { offset: history.now + HOUR };
    expect(await history.judge('parity')).toMatch(/^pass/);
  });

  test('a mismatch that only a process on an earlier build matched', async () => {
    const history = running().shadow(1);
    Object.assign(history, { build: 'build-2' }).shadow(1, 0, 'mismatch');
    Object.assign(history, { build: 'build-1' }).shadow(1);
    Object.assign(history, { build: 'build-3' }).shadow(299, 1);
    expect(await history.judge('parity')).toMatch(/^fail: 1 mismatch is open/);
    expect(await history.stop().start().shadow(1).judge('parity')).toMatch(/^pass/);
  });

  test.each([
    [{ build: 'build-2' }, /^unknown: A server still runs another build or configuration/],
    [{ configuration: 'mended.rules' }, /^unknown: A server still runs another build or configuration/],
    [{ configuration: 'entry.more-rules' }, /^pass/],
  ])('a fix that was replayed while the server runs on without it: %j', async (change, expected) => {
    const history = Object.assign(new History(), { configuration: 'entry.rules' }).start();
    history.call('query', { sql: 'select 0' }).verdict('query', { sql: 'select 0' }, 'mismatch', replayed);
    Object.assign(history, change);
    for (let id = 0; id < 299; id++) history.verdict('query', { sql: `select ${id}` }, 'match', replayed);
    expect(await history.judge('parity')).toMatch(expected);
    expect(await history.stop().start().judge('parity')).toMatch(/^pass/);
  });

  test('a call to legacy on a machine whose clock is behind', async () => {
    const history = migrated().wait(2 * HOUR);
    history.call('query', { sql: 'select 1' }, { at: new Date(history.now - 2 * HOUR).toISOString() });
    expect(await history.judge('quiet')).toMatch(/^fail/);
    expect(await history.wait(HOUR).judge('quiet')).toMatch(/^pass/);
  });

  test('a log that was deleted in the middle of a migration', async () => {
    const history = running().route('unified', 'legacy').wait(HOUR);
    expect(await history.judge('coverage')).toMatch(/^unknown: The log starts with the shim already in `unified`/);
    expect(await history.attest('coverage', { lost: 0 }).judge('coverage')).toMatch(/^pass/);
  });
});

describe('blocks until an operator has looked, and not for ever', () => {
  test('a misspelt call in `unified`, which legacy never saw', async () => {
    const misspell = (history) => history.call('qeury', {}, { ...inUnified, outcome: 'refused', code: 'unknown_tool' });
    const history = misspell(running().shadow(1));
    expect(await history.judge('names')).toMatch(/^fail: .*`decommission attest old names`/);
    expect(await history.attest('names').judge('names')).toMatch(/^pass: .*`first` signed off/);
    expect(await misspell(history.wait(MINUTE)).judge('names')).toMatch(/^fail/);
  });

  test('but no word of theirs excuses a call that legacy answered', async () => {
    expect(await running().call('run_sql', {}).attest('names').judge('names')).toMatch(/^fail/);
  });

  test.each([
    ['select * from misspelt', 'unproven'],
    ['selct 1', 'unproven'],
    ["select * from users where password = '[redacted]'", 'redacted'],
  ])('%s, which replay skips as %s', async (sql, reason) => {
    const history = running().shadow(299).call('query', { sql }, inUnified).attest('parity').wait(MINUTE);
    expect(await history.judge('parity')).toMatch(/^unknown: 1 query shape must be compared/);
    const skip = () => history.verdict('query', { sql }, 'skipped', { reason, ...replayed });
    expect(await skip().judge('parity')).toMatch(
      /^unknown: 1 query shape cannot be .*`decommission attest old parity`/,
    );
    expect(await history.attest('parity').judge('parity')).toMatch(/^pass: .*`first` signed off 1 query shape/);
    history.wait(MINUTE);
    expect(await skip().judge('parity')).toMatch(/^pass/);
  });

  test('a tool that is empty on both sides for every input', async () => {
    const history = running().shadow(299).call('describe_table', {}).attest('tool:describe_table');
    expect(await history.judge('parity')).toMatch(/^unknown: 59 more/);
    expect(await history.verdict('describe_table', {}, 'vacuous').judge('parity')).toMatch(/^pass: .*signed off/);
    const unsigned = running().shadow(299).call('describe_table', {}).verdict('describe_table', {}, 'vacuous');
    expect(await unsigned.judge('parity')).toMatch(/^unknown: 59 more .*attest old tool:describe_table/);
  });
});
