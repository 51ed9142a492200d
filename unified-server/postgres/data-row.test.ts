import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { asBoolean, asFloat, asItIs, asString } from './cells.ts';
import { cellsOf, dataRowOf, jsonRowsOf } from './data-row.ts';
import { MessageReader } from './message-reader.ts';

const text = fc.oneof(fc.string({ unit: 'grapheme' }), fc.string({ unit: fc.constantFrom(...'\x01"\\\né') }));

test('copying bytes gives what the encoders give', async () => {
  const cells = new Map([
    [asString, text],
    [asItIs, text],
    [asBoolean, fc.constantFrom('t', 'f')],
    [asFloat, fc.oneof(fc.double().map(String), fc.constantFrom('NaN', 'Infinity', '-Infinity'))],
    [(cell) => `[${asString(cell)}]`, text],
  ]);
  const tables = fc.array(fc.constantFrom(...cells.keys()), { maxLength: 30 }).chain((chosen) => {
    const row = fc.tuple(...chosen.map((encode) => fc.option(cells.get(encode), { freq: 2 })));
    return fc.tuple(fc.constant(chosen), fc.array(row));
  });
  const holds = fc.property(tables, text, text, ([chosen, rows], head, tail) => {
    const { text: json, ends } = jsonRowsOf(rows.map(dataRowOf), chosen, head, tail);
    const bytes = Buffer.from(json.slice(head.length));
    const expected = rows.map((row) => `[${row.map((cell, index) => (cell === null ? 'null' : chosen[index](cell)))}]`);
    expect(ends.map((end, index) => bytes.toString('utf8', (ends[index - 1] ?? -1) + 1, end))).toEqual(expected);
    expect(json).toBe(head + expected.join() + tail);
    expect(rows.map(dataRowOf).map(cellsOf)).toEqual(rows);
  });
  await fc.assert(holds, { seed: 31, numRuns: 1000 });
});

test('messages come out whole however they are cut up, until one would pass the allowance', async () => {
  const holds = fc.property(
    fc.array(fc.uint8Array()),
    fc.array(fc.nat(200)),
    fc.nat(150),
    (bodies, cuts, allowance) => {
      const messages = bodies.map((body) => Buffer.concat([Buffer.from([68, 0, 0, 0, body.length + 4]), body]));
      const seen = [];
      const reader = new MessageReader({
        onMessage: (chunk, start, end) => seen.push(chunk.subarray(start, end)),
        onExceeded: () => seen.push('exceeded'),
      });
      reader.allowance = allowance;
      const stream = Buffer.concat(messages);
      const places = [0, ...cuts.sort((one, other) => one - other), 1000];
      for (const [index, place] of places.slice(1).entries()) reader.read(stream.subarray(places[index], place));
      let total = 0;
      const fitting = messages.filter(({ length }) => (total += length) <= allowance);
      expect(seen).toEqual(fitting.length < messages.length ? [...fitting, 'exceeded'] : fitting);
    },
  );
  await fc.assert(holds, { seed: 32, numRuns: 1000 });
});

test('an answer keeps its text when later ones are written, whatever their size', () => {
  const cells = ['first', '"'.repeat(600_000), 'x'.repeat(2_000_000), 'last'];
  const answers = cells.map((cell) => jsonRowsOf([dataRowOf(['a']), dataRowOf([cell]), dataRowOf([null])], [asString]));
  expect(answers.map(({ text: json }) => JSON.parse(`[${json}]`))).toEqual(
    cells.map((cell) => [['a'], [cell], [null]]),
  );
});

test('there is room for the cells that grow most, and for what stands around them', () => {
  const row = Array(1000).fill('f');
  const [head, tail] = ['é'.repeat(5000), 'ü'.repeat(5000)];
  const { text: json } = jsonRowsOf(
    Array(300).fill(dataRowOf(row)),
    row.map(() => asBoolean),
    head,
    tail,
  );
  expect(json === head + Array(300).fill(`[${row.map(() => false)}]`) + tail).toBe(true);
});

test('a row that lacks a cell is refused', () => {
  expect(() => jsonRowsOf([dataRowOf(['a'])], [asString, asString])).toThrow('fewer cells');
});
