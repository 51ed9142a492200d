import * as fc from 'fast-check';

const scalar = fc.constantFrom(
  ...['null', 'true', '0', '-1', '1.5', '1e999', '12345678901234567890'],
  ...['""', '"a"', '"constructor"', '"__proto__"', String.raw`"\u0000"`, String.raw`"\ud800"`],
);
const key = fc.constantFrom('"a"', '""', '"name"', '"toString"', '"toJSON"', '"constructor"', '"__proto__"');

/** JSON texts of every type, with the keys and the numbers that JavaScript treats specially. */
export const oddJson = fc.letrec<{ value: string }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.array(tie('value'), { maxLength: 2 }).map((items) => `[${items}]`),
    fc.array(fc.tuple(key, tie('value')), { maxLength: 2 }).map((pairs) => `{${pairs.map((pair) => pair.join(':'))}}`),
  ),
})).value;

/** JSON texts that nest deeper than `limit`: just so, or further than any stack reaches. */
export function nested(limit: number): fc.Arbitrary<string> {
  return fc
    .tuple(
      fc.constantFrom(limit + 1, 1000, 30_000),
      fc.constantFrom(['[', ']'], ['{"a":', '}'], ['{"__proto__":', '}']),
      fc.constantFrom('1', '12345678901234567890'),
    )
    .map(([depth, [open, close], leaf]) => open.repeat(depth) + leaf + close.repeat(depth));
}
