import { expect, test } from 'vitest';
import { History, migrated } from '../testing/history.ts';
import { checklistOf } from './checklist.ts';
import { nextStep } from './next-step.ts';

test.each([
  ['no caller yet', () => new History().start(), /^names: No call/],
  ['an open mismatch', () => migrated().shadow(1, 50, 'mismatch'), /^cutover parity mismatches old$/],
  ['a call that would break', () => migrated().call('gone', {}), /^cutover parity names old$/],
  ['a server on an older build', () => Object.assign(migrated(), { build: 'build-2' }), /Restart it/],
  ['a late caller', () => migrated().call('query', { sql: 'select 1' }), /^quiet: .*Earliest date/],
])('with %s, the next step addresses that', async (_, history, expected) => {
  const given = await history().case();
  const { command, reason } = nextStep({ mode: 'unified' }, checklistOf(given).criteria, given);
  expect(command ?? reason).toMatch(expected);
});
