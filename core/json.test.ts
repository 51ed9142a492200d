import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson, ExactNumber, nestsDeeperThan, parseJson } from './json.ts';

const unsafeNumber = fc.stringMatching(/^-?[1-9](\d{20,30}|\.\d{20,30}[1-9]|[eE][-+]?[4-9]\d\d)$/);
const key = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('__proto__', 'constructor', 'toJSON', '"\\'));
const { text } = fc.letrec<{ text: string }>((tie) => ({
  text: fc.oneof(
    { maxDepth: 3 },
    unsafeNumber,
    fc
      .oneof(
        fc.double(),
        fc.boolean(),
        key,
        unsafeNumber.map((digits) => `": ${digits}`),
      )
      .map((leaf) => JSON.stringify(leaf)),
    fc.array(tie('text'), { maxLength: 4 }).map((members) => `[${members}]`),
    fc
      .uniqueArray(
        fc.tuple(
          key.filter((name) => !/^\d+$/.test(name)),
          tie('text'),
        ),
        { maxLength: 4, selector: ([name]) => name },
      )
      .map((members) => `{${members.map(([name, member]) => `${JSON.stringify(name)}:${member}`)}}`),
  ),
}));

test('any JSON is printed as it was read', async () => {
  const property = fc.property(text, (json) => void expect(JSON.stringify(parseJson(json))).toBe(json));
  await fc.assert(property, { seed: 1, numRuns: 2000, examples: [['{"__proto__":{"sql":"x"},"n":9007199254740993}']] });
});

test('only a number that a double would change is kept as text', () => {
  expect(parseJson('[9007199254740991, 0.1,\n9007199254740993, 1e400]')).toStrictEqual([
    9007199254740991,
    0.1,
    new ExactNumber('9007199254740993'),
    new ExactNumber('1e400'),
  ]);
});

test.each(['{9007199254740993:1}', '[9007199254740993,]', '[9007199254740993,"'])('%s is not JSON', (json) => {
  expect(() => parseJson(json)).toThrow(SyntaxError);
});

test('a long string full of escapes is read beside an exact number', () => {
  const json = `[9007199254740993,"${'\\n'.repeat(8_000_000)}"]`;
  expect(JSON.stringify(parseJson(json)) === json).toBe(true);
});

test('canonical JSON ignores the order of keys, and not of members', () => {
  expect(canonicalJson({ b: [2, 1], a: { d: undefined, c: null } })).toBe('{"a":{"c":null},"b":[2,1]}');
});

test('depth is judged at the limit, however deep the value', () => {
  const nested = (depth: number) => parseJson('['.repeat(depth) + ']'.repeat(depth));
  expect([3, 4, 100_000].map((depth) => nestsDeeperThan(nested(depth), 3))).toEqual([false, true, true]);
});
