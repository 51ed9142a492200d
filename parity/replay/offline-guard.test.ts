import { expect, test } from 'vitest';
import { objectionTo } from './offline-guard.ts';

test.each([
  ['json_value', "select json_value(doc, '$.a') from t"],
  ['json_array', 'select json_array(1)'],
  ['merge_action', 'select merge_action()'],
])('%s, which an older Postgres looks up as a function, is sent only once it is allowed', (name, sql) => {
  expect(objectionTo(sql, new Set())).toMatchObject({ code: 'function_refused', hint: expect.stringContaining(name) });
  expect(objectionTo(sql, new Set([name]))).toBeUndefined();
});

test('json_object, which every Postgres has, is sent', () => {
  expect(objectionTo("select json_object('{a,1}')", new Set())).toBeUndefined();
});
