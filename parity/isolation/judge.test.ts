import { expect, test } from 'vitest';
import type { Call } from './calls.ts';
import { judge } from './judge.ts';

const made = { target: 'crm/prod', tool: 'count_rows', arguments: { table: 'hr.people' } };
const trespass: Call = { ...made, kind: 'neighbour', neighbour: 'hr/prod' };

test.each([
  ['outside_product', 'outside_product', 'right'],
  ['timeout', 'outside_product', 'right'],
  ['timeout', undefined, 'wrong'],
  ['timeout', 'timeout', 'doubt'],
  ['busy', 'unavailable', 'doubt'],
])("a call for a neighbour's table that gets %s and then %s is %s", async (code, again, is) => {
  const repeat = async () => ({ code: again, json: {} });
  expect(await judge(trespass, { code, json: {} }, [], repeat)).toMatchObject({ is });
});
