import { expect, test } from 'vitest';
import { checklistOf } from '../../decommission/checklist.ts';
import { History } from '../../testing/history.ts';
import { attestable } from './checklist.ts';

async function offered(history: History) {
  const given: any = await history.case();
  return checklistOf(given).criteria.flatMap((judged) => attestable(judged, given));
}

test('a tool that writes, or that is always empty, can be signed off, and one that lacks only calls cannot', async () => {
  const history = new History().start().shadow(1).call('vacuum_table', {}).call('describe_table', {});
  expect(await offered(history)).toEqual(['tool:vacuum_table', 'bypass']);
  history.attest('tool:vacuum_table').verdict('describe_table', {}, 'vacuous');
  expect(await offered(history)).toEqual(['tool:describe_table', 'bypass']);
});

test('no sign-off is offered where it would change nothing', async () => {
  expect(await offered(new History())).toEqual(['bypass']);
  expect(await offered(new History().start().call('run_sql', {}))).toEqual(['bypass']);
});
