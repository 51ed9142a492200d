import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { beforeAll, describe, expect, it } from 'vitest';
import { product } from '../../testing/cutover.ts';
import { gateway, reference, scripted, toolNames } from '../../testing/gateway.ts';
import { MAX_REQUEST_BYTES } from '../mcp/message.ts';
import { openApiOf } from './openapi.ts';

let cutover: Awaited<ReturnType<typeof gateway>>;
let token: string;

const get = (url: string, as = token) => fetch(url, { headers: { authorization: `Bearer ${as}` } });
const call = (tool: string, body?: string, { as = token, type = 'application/json', signal }: any = {}) =>
  fetch(`${cutover.url}/tools/${tool}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${as}`, 'content-type': type },
    body,
    signal,
  });

async function expectValid(document: any) {
  const validator = new Validator();
  expect(await validator.validate(structuredClone(document))).toEqual({ valid: true });
  expect(validator.version).toBe('3.1');
}

beforeAll(async () => {
  cutover = await gateway({
    products: { shop: product('postgres://nobody@127.0.0.1/unused') },
    servers: {
      notes: scripted({ tools: ['echo', 'hidden'] }),
      all: reference('everything'),
      dead: { command: 'no-such-command' },
      slow: scripted(),
    },
    namespaces: {
      dev: { servers: ['notes', 'all', 'dead'] },
      limited: { servers: ['slow'], middleware: [{ rateLimit: { calls: 1, per: '1h' } }, { timeout: '50ms' }] },
    },
    endpoints: { work: { namespaces: ['dev', 'limited', 'postgres'] }, tools: { namespaces: [] } },
    profiles: { bot: { exclude: ['notes__hidden'] } },
  });
  token = await cutover.token('--name', 'script', '--profile', 'bot', '--endpoint', '/mcp');
});

describe('the OpenAPI document', () => {
  it('is valid, and has exactly the tools that this token lists', async () => {
    const names = await toolNames(await cutover.connect('--profile', 'bot'));
    const document: any = await (await get(`${cutover.url}/openapi.json`)).json();
    await expectValid(document);
    expect(Object.keys(document.paths)).toEqual(names.map((name) => `/tools/${name}`));
    expect(names).toEqual(expect.arrayContaining(['notes__echo', 'all__get-structured-content', 'query']));
    expect(names).not.toContain('notes__hidden');
  });

  it("leads to /mcp's own tools", async () => {
    const { servers, paths }: any = await (await get(`${cutover.server.url}/mcp/-/openapi.json`)).json();
    expect(paths).toHaveProperty(['/tools/whoami']);
    const response = await fetch(`${cutover.server.url}${servers[0].url}/tools/whoami`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}` },
    });
    expect(JSON.parse(((await response.json()) as any).content[0].text)).toMatchObject({ name: 'script' });
  });

  it("keeps the meaning of each tool's references", async () => {
    const schemaOf = (type: string) => ({
      $schema: 'http://json-schema.org/draft-07/schema#',
      $id: 'https://same.example/input',
      type: 'object' as const,
      $defs: { 'a/b c': { $anchor: 'leaf', type } },
      definitions: { inner: { $id: 'inner', $defs: { x: { type } }, properties: { x: { $ref: '#/$defs/x' } } } },
      properties: {
        pointer: { $ref: '#/$defs/a~1b%20c' },
        anchor: { $ref: '#leaf' },
        const: { $ref: '#' },
        nested: { $ref: 'inner' },
        tuple: { type: 'array', items: [{ type }], additionalItems: false },
        intoTuple: { $ref: '#/properties/tuple/items/0' },
        nowhere: { $ref: '#/$defs/missing' },
      },
    });
    const document: any = openApiOf('Test', '/', [
      { name: 'text', inputSchema: schemaOf('string') },
      { name: 'a number/é', inputSchema: schemaOf('number') },
    ]);
    await expectValid(document);
    const ajv = new Ajv2020({ strict: false }).addSchema(document, 'api');
    const [text, number] = Object.values(document.paths).map(({ post }: any) =>
      ajv.compile({ $ref: `api${post.requestBody.content['application/json'].schema.$ref}` }),
    );
    const given = [
      { pointer: 1 },
      { anchor: 1 },
      { const: { pointer: 1 } },
      { nested: { x: 1 } },
      { tuple: [1] },
      { intoTuple: 1 },
    ];
    for (const one of given) expect([one, text!(one), number!(one)]).toEqual([one, false, true]);
    expect(number!({ tuple: [1, 2] })).toBe(false);
  });

  it("leaves alone a keyword that is data, or a property's name", () => {
    const inputSchema = {
      type: 'object' as const,
      default: { $ref: '#', $id: 'kept' },
      properties: { $id: {}, $ref: {} },
    };
    const document: any = openApiOf('Test', '/', [{ name: 'tool', inputSchema }]);
    expect(document.components.schemas['tool.input']).toEqual(inputSchema);
  });
});

describe('a REST call', () => {
  it('gives the result, and is logged with its exact numbers', async () => {
    const response = await call('all__get-structured-content', '{"location":"Chicago"}');
    expect(await response.json()).toMatchObject({ structuredContent: { temperature: expect.any(Number) } });
    expect((await call('notes__echo', '{"id":9007199254740993}')).status).toBe(200);
    const event = (await cutover.events('call')).at(-1);
    expect(event).toMatchObject({ caller: 'script', endpoint: 'work', tool: 'notes__echo', outcome: 'ok' });
    expect(String(event.arguments.id)).toBe('9007199254740993');
  });

  it.each([
    ['notes__hidden', '{}', 404, 'unknown_tool'],
    ['query', '{"product":"shop","sql":"select 1"}', 404, 'unknown_target'],
    ['dead__any', '{}', 503, 'unavailable'],
    ['all__get-sum', '{"a":"x"}', 422, 'upstream_error'],
    ['slow__echo', '{"sleep":2000}', 504, 'timeout'],
    ['slow__echo', '{}', 429, 'rate_limited'],
    ['notes__echo', '[]', 400, 'invalid_arguments'],
    ['notes__echo', '{', 400, 'invalid_arguments'],
    ['notes__echo/more', '{}', 404, 'not_found'],
  ])('of %s with %s gets %i %s', async (tool, body, status, code) => {
    const response = await call(tool, body);
    expect([response.status, await response.json()]).toMatchObject([status, { code, hint: expect.any(String) }]);
  });

  it('is refused past the limits of a message, in another format, or by another method', async () => {
    expect((await call('notes__echo', `{"a":"${'x'.repeat(MAX_REQUEST_BYTES)}"}`)).status).toBe(413);
    expect((await call('notes__echo', `{"a":${'['.repeat(200)}${']'.repeat(200)}}`)).status).toBe(413);
    expect((await call('notes__echo', '{}', { type: 'text/plain' })).status).toBe(415);
    expect((await get(`${cutover.url}/tools/notes__echo`)).status).toBe(405);
  });

  it('needs a token for its endpoint, and is logged without one', async () => {
    expect((await get(`${cutover.url}/openapi.json`, 'wrong')).status).toBe(401);
    expect((await get(`${cutover.server.url}/mcp/tools/openapi.json`)).status).toBe(403);
    expect(await (await call('notes__echo', '{"a":1}', { as: 'wrong' })).json()).toMatchObject({
      code: 'unauthenticated',
    });
    expect((await cutover.events('call')).at(-1)).toMatchObject({
      caller: null,
      tool: 'notes__echo',
      arguments: { a: 1 },
    });
  });

  it('is cancelled when its client hangs up', async () => {
    await expect(call('notes__echo', '{"sleep":60000}', { signal: AbortSignal.timeout(500) })).rejects.toThrow();
    await expect.poll(async () => (await cutover.events('call')).at(-1).code).toBe('cancelled');
  });
});
