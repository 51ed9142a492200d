import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { identifier, sql } from './sql.ts';

const { part } = fc.letrec((tie) => ({
  part: fc.oneof(
    { depthSize: 'small' },
    fc.constantFrom(1, 'text', null, ['a', 'b']),
    fc.constantFrom('a', 'b').map((name) => identifier(name)),
    fc.constant(sql`true`),
    tie('part').map((inner) => sql`not (${inner})`),
    fc.tuple(tie('part'), tie('part')).map(([left, right]) => sql`(${left} or ${right})`),
  ),
}));

test('a statement that recurs has the text and values that it would have otherwise, whatever came before it', async () => {
  await fc.assert(
    fc.property(part, part, (first, second) => {
      const query = sql`select ${first}, ${second}`;
      expect(query.recurring().statement()).toEqual({ ...query.statement(), recurs: true });
    }),
    { seed: 1, numRuns: 2000 },
  );
});
