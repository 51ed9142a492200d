import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { tempDir } from '../testing/cleanup.ts';
import { readConfigFile } from './config-file.ts';

const schema = z.strictObject({ url: z.string(), port: z.int().default(1) });

function read(content: string | Buffer, environment = {}) {
  const path = join(tempDir(), 'c.yaml');
  writeFileSync(path, content);
  return readConfigFile(path, schema, environment);
}

test('a file with a byte-order mark, CRLF and blank lines is read', () => {
  expect(read('\ufeffurl: a\r\n\r\nport: 2\r\n')).toEqual({ url: 'a', port: 2 });
});

test('what a variable holds stays text', () => {
  expect(read('url: "${A} $${A}"', { A: 'x"\nport: 2 $& ${B}' })).toEqual({ url: 'x"\nport: 2 $& ${B} ${A}', port: 1 });
});

test('every problem is reported at once, with its line', () => {
  expect(() => read('url: ${A}\nport: x\nother: 1')).toThrow(
    /:1: the variable A is not set\n.*:2: port: .*\n.*:3: other: is not a known key. There are: url, port.$/,
  );
  expect(() => read('URL: a\nprot: 2')).toThrow(/Did you mean "url"\?\n(.*\n)?.*:2: prot: .* Did you mean "port"\?$/);
  expect(() => read('')).toThrow('url: is required');
});

test.each([
  ['broken YAML', 'url: "hunter2\nport: ['],
  ['a repeated key', 'url: hunter2\nurl: b'],
  ['an alias without an anchor', 'url: *hunter2'],
  ['a merge of text', '<<: hunter2'],
  ['UTF-16', Buffer.from('\ufeffurl: hunter2', 'utf16le')],
])('%s is an invalid file, and is not quoted', (_, content) => {
  expect(() => read(content)).toThrow(
    expect.objectContaining({ code: 'invalid_file', message: expect.not.stringContaining('hunter2') }),
  );
});
