import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseRead, readStatement } from './read.ts';
import { skeletonOf } from './skeleton.ts';

const HOLE = '?';
const pieces = [
  ...[
    '?',
    '?, ?',
    '-?',
    '?.?',
    '.?',
    '?e?',
    '?e+?',
    '?_?',
    't?',
    'é?',
    '"t ?"',
    '"a\'?"',
    'a[?]',
    '$?',
    'f(?)',
    'x.?',
    '0x?',
  ],
  ...[
    "'?'",
    "'?''?'",
    "'?'\n'?'",
    "e'?'",
    "b'?'",
    "u&'?'",
    "u&'?' uescape '?'",
    'u&"?"',
    '$$?$$',
    '$a$?$a$',
    "'?' '?'",
  ],
  ...['?::float(?)', '?::varchar(?)', '?::int[?]', "interval(?) '?'", "current_setting('?')", "extract('?' from a)"],
  ...['? -- ?\n', '? /* ? */', "? /* '? */ + '?'", '(select ? from t? order by ? limit ?)'],
];
const fillings = [
  '0',
  '1',
  '24',
  '25',
  '54',
  '007',
  '999999999',
  '2147483648',
  'a',
  '',
  '!',
  '+',
  'é',
  '😀',
  '\ud800',
  '\0',
  '\\',
  "\\'",
  "'",
  '"',
  '--',
  '/*',
  '*/',
  '$$',
  ';',
  'primary_conninfo',
  "' || nextval('s') || '",
  '1; delete from t',
];

function decisionOf(read: typeof readStatement, sql: string): unknown {
  try {
    return { ...read(sql), recurs: undefined };
  } catch (error) {
    return error;
  }
}

test('a statement is read exactly as the parser reads it, whichever statements came before', async () => {
  const template = fc
    .array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 3 })
    .map((chosen) => `select ${chosen.join(', ')}`);
  const filled = fc.array(
    fc.array(fc.oneof(fc.constantFrom(...fillings.slice(0, 7)), fc.constantFrom(...fillings)), {
      minLength: 12,
      maxLength: 12,
    }),
    { minLength: 6 },
  );
  let shared = 0;
  const holds = fc.property(template, filled, (text, choices) => {
    const statements = choices.map((chosen) =>
      text.split(HOLE).reduce((sql, part, index) => sql + chosen[index % 12] + part),
    );
    shared += new Set(statements).size - new Set(statements.map(skeletonOf)).size;
    // Each twice, since a decision is remembered only once it has recurred.
    for (const sql of statements.flatMap((one) => [one, one]))
      expect(decisionOf(readStatement, sql), sql).toEqual(decisionOf(parseRead, sql));
  });
  await fc.assert(holds, { seed: 21, numRuns: 2500 });
  expect(shared).toBeGreaterThan(1000);
});
