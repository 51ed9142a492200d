import { expect, test } from 'vitest';
import { NameDiff } from './names.ts';

const tool = (types: Record<string, string>, required: string[] = []): any => ({
  name: 'find',
  inputSchema: {
    type: 'object',
    properties: Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type }])),
    required,
  },
});
const used = (given: object): any => ({ tool: 'find', arguments: given, outcome: 'ok', side: 'legacy' });

test('a changed argument informs until a caller uses it', () => {
  const diff = new NameDiff(
    [tool({ id: 'integer', size: 'number' })],
    [tool({ id: 'string', size: 'integer', format: 'string' })],
  );
  diff.add(used({ size: 1 }));
  expect(diff.rows()).toMatchObject([
    {
      problems: [],
      changes: [
        { kind: 'retyped', argument: 'id' },
        { kind: 'missing', argument: 'format' },
      ],
    },
  ]);
  diff.add(used({ format: 'csv' }));
  diff.add(used({ id: 'a' }));
  expect(diff.rows()).toMatchObject([{ breaking: 2, problems: ['no argument "format"', 'id must be integer'] }]);
});

test.each([
  [tool({ id: 'string' }, ['id']), []],
  [tool({ id: 'string', page: 'integer' }, ['id', 'page']), []],
  [tool({ id: 'string', owner: 'string' }, ['owner']), ['"owner" is newly required']],
  [tool({ id: 'integer' }), ['"id" was string, and is integer']],
  [tool({}), ['no argument "id"']],
])('a listed tool is blocked only by what no call can avoid (%#)', (ours, problems) => {
  const diff = new NameDiff([ours], [tool({ id: 'string', page: 'integer' }, ['id'])]);
  diff.addListed('find');
  expect(diff.rows()[0]?.problems).toEqual(problems);
});
