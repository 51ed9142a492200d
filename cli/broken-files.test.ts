import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { CutoverError } from '../core/errors.ts';
import { tempDir } from '../testing/cleanup.ts';
import { startCommand } from '../testing/cutover.ts';
import { nested, oddJson } from '../testing/odd-json.ts';
import { configSchema, loadConfig } from './config.ts';

const seed = 9;
const HOLE = 'a hole';

describe('a configuration', () => {
  const good = {
    products: { shop: { schemas: ['app'], instances: { prod: { url: 'postgres://reader@127.0.0.1/shop' } } } },
    servers: { shop: { command: 'notes' } },
    legacy: { shop: { product: 'shop', preset: 'server-postgres', command: 'old' } },
  };
  const yaml =
    'products:\n  shop: &shop\n    schemas: [app]\n    instances:\n      prod: {url: "postgres://a@127.0.0.1/b"}\n  hr:\n    <<: *shop\n';

  /** The way to every place where the schema takes a value. */
  function pathsIn(schema: any, depth = 0): (string | 0)[][] {
    if (typeof schema !== 'object' || depth > 6) return [];
    const members = [
      ...Object.entries(schema.properties ?? {}),
      ['shop', schema.additionalProperties],
      [0, schema.items],
    ];
    return [
      [],
      ...(schema.anyOf ?? []).flatMap((choice) => pathsIn(choice, depth)),
      ...members.flatMap(([step, member]) => pathsIn(member, depth + 1).map((path) => [step, ...path])),
    ];
  }

  function withHole(value: any, [step, ...rest]: (string | 0)[]): unknown {
    if (step === undefined) return HOLE;
    return step === 0 ? [withHole(value?.[0], rest)] : { ...value, [step]: withHole(value?.[step], rest) };
  }

  /** What is said against the file, which must be told with its name. Nothing if it is good. */
  function loader(): (content: string | Uint8Array) => string | undefined {
    const path = join(tempDir(), 'cutover.yaml');
    return (content) => {
      writeFileSync(path, content);
      try {
        return void loadConfig(path, {});
      } catch (error) {
        if (!(error instanceof CutoverError)) throw error;
        expect([error.code, error.message]).toEqual(['invalid_file', expect.stringContaining(path)]);
        return error.message;
      }
    };
  }

  test('with any value in any place is read, or refused with its line', async () => {
    const load = loader();
    expect(load(JSON.stringify(good))).toBeUndefined();
    const paths = pathsIn(z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' }));
    expect(paths.length).toBeGreaterThan(100);
    const yamlOnly = fc.constantFrom(
      '.inf',
      '.nan',
      '!!binary aGk=',
      '!!set {a}',
      '&a [*a]',
      '&a {a: *a}',
      '{[a]: 1}',
      '"${constructor}"',
    );
    const property = fc.property(fc.constantFrom(...paths), fc.oneof(oddJson, yamlOnly), (path, value) => {
      const said = load(JSON.stringify(withHole(good, path)).replace(`"${HOLE}"`, () => value));
      expect(said ?? 'cutover.yaml:1: good').toMatch(/cutover\.yaml:1: \S/);
    });
    await fc.assert(property, { seed, numRuns: 2000 });
  });

  test('with any slip of the keyboard is read, or refused by its name', async () => {
    const load = loader();
    expect(load(yaml)).toBeUndefined();
    const slip = fc.oneof(
      fc.constantFrom(...'\t\n\0 :-[]{}&*!|>%@"\'#?').map(Buffer.from),
      fc.uint8Array({ maxLength: 3 }),
    );
    const property = fc.property(fc.nat(yaml.length), fc.nat(3), slip, (at, lost, bytes) => {
      load(Buffer.concat([Buffer.from(yaml.slice(0, at)), bytes, Buffer.from(yaml.slice(at + lost))]));
    });
    await fc.assert(property, { seed, numRuns: 300 });
  });

  test('that nests too deeply is refused by its depth', async () => {
    const load = loader();
    const property = fc.property(nested(100), (json) => {
      expect(load(`redact: ${json}`)).toMatch(/^\S+:1: .*nests deeper.*$/);
    });
    await fc.assert(property, { seed, numRuns: 6 });
  });

  test('with an unfilled template for a value is refused, and the template is not quoted', () => {
    expect(loader()('dataDir: {{ secret }}')).toMatch(
      /:1: a key must be a name\. Quote a value that starts with "\{\{"$/,
    );
  });

  test('is told that a variable is unset, whatever its name', () => {
    expect(loader()('dataDir: ${constructor}')).toContain('the variable constructor is not set');
  });
});

describe('a call file', () => {
  const GOOD = '{"tool":"query","arguments":{"sql":"select 1"}}';

  async function refusalOf(content: string | Uint8Array): Promise<string> {
    const dir = tempDir();
    writeFileSync(join(dir, 'calls.jsonl'), content);
    const sides = ['--legacy', 'never-started', '--candidate', 'never-started'];
    const { status, stderr } = await startCommand(['parity', 'replay', '--calls', 'calls.jsonl', ...sides], dir).done;
    expect([status === 0, stderr]).toEqual([false, expect.stringContaining('Nothing was sent.')]);
    return stderr;
  }

  test('with a broken line is refused with that line and its fault, before any server is reached', async () => {
    const faulty = (lines: fc.Arbitrary<string>, fault: RegExp) => fc.tuple(lines, fc.constant(fault));
    const broken = fc.oneof(
      faulty(
        fc.integer({ min: 1, max: GOOD.length - 1 }).map((length) => GOOD.slice(0, length)),
        /not one JSON value/,
      ),
      faulty(oddJson, /not a JSON object|needs "tool"/),
      faulty(
        oddJson.filter((json) => json[0] !== '"').map((json) => `{"tool":${json}}`),
        /needs "tool"/,
      ),
      faulty(
        oddJson.filter((json) => json[0] !== '{').map((json) => `{"tool":"a","arguments":${json}}`),
        /needs "arguments"/,
      ),
      faulty(
        nested(100).map((json) => `{"tool":"a","arguments":{"a":${json}}}`),
        /nests? deeper than 100 levels/,
      ),
    );
    const property = fc.property(
      fc.nat(3),
      fc.constantFrom('\n', '\r\n'),
      broken,
      async (before, end, [line, fault]) => {
        const said = await refusalOf([...Array(before).fill(GOOD), line, GOOD].join(end));
        expect(said).toContain(`calls.jsonl, line ${before + 1}: `);
        expect(said).toMatch(fault);
      },
    );
    await fc.assert(property, { seed, numRuns: 80 });
  });

  test('that is not UTF-8 is refused as such', async () => {
    const property = fc.property(fc.nat(GOOD.length), fc.integer({ min: 0x80, max: 0xff }), async (at, byte) => {
      const content = Buffer.concat([Buffer.from(GOOD.slice(0, at)), Buffer.of(byte), Buffer.from(GOOD.slice(at))]);
      expect(await refusalOf(content)).toMatch(/calls\.jsonl.*utf-8/);
    });
    await fc.assert(property, { seed, numRuns: 10 });
  });
});
