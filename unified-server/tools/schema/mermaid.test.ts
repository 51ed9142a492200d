import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { erDiagram } from './mermaid.ts';

const QUOTED = '"[^"%~\\\\<>#;`\\n\\r]+"';
const WORD = '(?![pfu]k\\b)[a-z_][\\w[\\]()]*';
const LINE = new RegExp(
  `^(erDiagram|  ${QUOTED} \\{|  \\}|    ${WORD} ${WORD}( PK)?( ${QUOTED})?|  ${QUOTED} \\|[o|]--o[|{] ${QUOTED} : ${QUOTED})$`,
  'i',
);
const awkward = fc.constantFrom(
  '"',
  '%%',
  '\n',
  '\\',
  '{',
  '}',
  'pk',
  'FK',
  '1',
  ' ',
  '~',
  'é',
  '<b>',
  'direction TB',
  'a',
);
const name = fc.string({ unit: awkward, minLength: 1, maxLength: 4 });
const table = (name, column = 'id') => ({ name, columns: [{ name: column, type: column, keys: ['PK'] }] });

test('whatever the names hold, each line is one of the grammar and each table has its own box', async () => {
  await fc.assert(
    fc.property(fc.uniqueArray(name, { minLength: 1 }), name, (names, column) => {
      const edges = names.map((from) => ({ from, to: names[0], columns: [column], optional: true, unique: false }));
      const { mermaid } = erDiagram(
        names.map((name) => table(name, column)),
        edges,
        50_000,
      );
      for (const line of mermaid.split('\n')) expect(line).toMatch(LINE);
      expect(mermaid).not.toMatch(/direction\s+TB/);
      expect(new Set(mermaid.match(/^ {2}".*" \{$/gm)).size).toBe(names.length);
    }),
    { seed: 1 },
  );
});

test('a diagram stays within what Mermaid draws, and says that it was cut', () => {
  const diagram = erDiagram(
    Array.from({ length: 5000 }, (_, index) => table(`t${index}`)),
    [],
    1e6,
  );
  expect(diagram.mermaid.length).toBeLessThanOrEqual(50_000);
  expect(diagram.truncated).toBe(true);
});
