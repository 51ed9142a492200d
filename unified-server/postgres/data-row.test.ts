import fc from 'fast-check';
import { expect, test } from 'vitest';
import { asItIs, asString, encoderFor } from './cells.ts';
import { cellsOf, dataRowOf, jsonRowsOf } from './data-row.ts';
import { MessageReader } from './message-reader.ts';

const text = fc.oneof(fc.string({ unit: 'grapheme' }), fc.string({ unit: fc.constantFrom(...'\x01"\\\né') }));

test('copying bytes gives what the encoders give', () => {
  const encoders = fc.array(fc.constantFrom(asString, asItIs, encoderFor(16, 0)), { maxLength: 30 });
  const tables = encoders.chain((chosen) =>
    fc.tuple(
      fc.constant(chosen),
      fc.array(fc.array(fc.option(text, { freq: 2 }), { minLength: chosen.length, maxLength: chosen.length })),
    ),
  );
  const holds = fc.property(tables, ([chosen, rows]) => {
    const { text: json, ends } = jsonRowsOf(rows.map(dataRowOf), chosen);
    const bytes = Buffer.from(json);
    const expected = rows.map((row) => `[${row.map((cell, index) => (cell === null ? 'null' : chosen[index](cell)))}]`);
    expect(ends.map((end, index) => bytes.toString('utf8', (ends[index - 1] ?? -1) + 1, end))).toEqual(expected);
    expect(rows.map(dataRowOf).map(cellsOf)).toEqual(rows);
  });
  fc.assert(holds, { seed: 31, numRuns: 1000 });
});

test('messages come out whole however they are cut up, until one would pass the allowance', () => {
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
  fc.assert(holds, { seed: 32, numRuns: 1000 });
});

test('an answer keeps its text when later ones are written, whatever their size', () => {
  const cells = ['first', '"'.repeat(600_000), 'x'.repeat(2_000_000), 'last'];
  const answers = cells.map((cell) => jsonRowsOf([dataRowOf(['a']), dataRowOf([cell]), dataRowOf([null])], [asString]));
  expect(answers.map(({ text: json }) => JSON.parse(`[${json}]`))).toEqual(
    cells.map((cell) => [['a'], [cell], [null]]),
  );
});

test('a row that lacks a cell is refused', () => {
  expect(() => jsonRowsOf([dataRowOf(['a'])], [asString, asString])).toThrow('fewer cells');
});
