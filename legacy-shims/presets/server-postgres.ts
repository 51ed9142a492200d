import { unescape as percentDecoded } from 'node:querystring';
import { CutoverError, toCutoverError } from '../../core/errors.ts';
import { canonicalJson, parseJson } from '../../core/json.ts';
import { tableOfObjects } from '../../parity/format.ts';
import { type Answer, failure, textResult } from '../../unified-server/mcp/tool-source.ts';
import { notOffered, RESOURCE_READ, RpcError } from '../requests.ts';
import { nodePostgres } from '../values/node-postgres.ts';
import { lastNameWins, oldRows } from './old-rows.ts';
import { OurTools, objectsOf } from './our-tools.ts';
import type { OldServer, Preset } from './preset.ts';
import { type OldTool, sqlOf, standIn, wordsOf } from './stand-in.ts';
import { visibleColumns, visibleRelations } from './visible-objects.ts';

const mimeType = 'application/json';

const query: OldTool = {
  listing: {
    name: 'query',
    description: 'Run a read-only SQL query',
    inputSchema: { type: 'object', properties: { sql: { type: 'string' } } },
    annotations: { readOnlyHint: true },
  },
  async run({ sql }, ours) {
    const { names, rows, columnTypes } = oldRows(lastNameWins(await ours.table('query', { sql })), nodePostgres);
    return { result: { ...textResult(JSON.stringify(objectsOf(names, rows), null, 2)), isError: false }, columnTypes };
  },
};

function failed(error: CutoverError): Pick<Answer, 'protocolError'> {
  return { protocolError: { code: RpcError.internal, message: wordsOf(error) } };
}

/** The old URIs start with the user, host and port of the URL that the server was given. */
function baseOf({ resourceBase, args = [], product }: OldServer): URL {
  const given = resourceBase ?? args.find((arg) => /^postgres(ql)?:\/\//.test(arg) && URL.canParse(arg));
  const base = new URL(given ?? `postgres://${product}/`);
  base.protocol = 'postgres:';
  base.password = '';
  return base;
}

async function listResources(ours: OurTools, base: URL): Promise<Record<string, unknown>> {
  const tables = (await visibleRelations(ours)).filter(({ schema }) => schema === 'public');
  // Only what would end the path, or be read as an escape or a scheme, is encoded here. `URL` does the rest.
  const uriOf = (name: string): string => new URL(`./${name.replace(/[%/?#]/g, encodeURIComponent)}/schema`, base).href;
  return { resources: tables.map(({ name }) => ({ uri: uriOf(name), mimeType, name: `"${name}" database schema` })) };
}

async function readResource(ours: OurTools, uri: unknown): Promise<Record<string, unknown>> {
  const path = typeof uri === 'string' && URL.canParse(uri) ? new URL(uri).pathname : '';
  const written = path.match(/([^/]*)\/schema$/)?.[1];
  if (written === undefined) throw new CutoverError('not_found', 'Invalid resource URI', '`resources/list` has them.');
  const tables = (await visibleRelations(ours)).filter(({ name }) => name === percentDecoded(written));
  const columns = (await Promise.all(tables.map((table) => visibleColumns(ours, table)))).flat();
  const rows = columns.map(({ name, type }) => ({ column_name: name, data_type: type }));
  return { contents: [{ uri, mimeType, text: JSON.stringify(rows, null, 2) }] };
}

/** `@modelcontextprotocol/server-postgres` 0.6.2. */
export const serverPostgres: Preset = {
  statementOf: sqlOf('query'),
  tableOf: tableOfObjects,
  losses: nodePostgres.losses,
  present: (pinned, server) => ({
    ...standIn(pinned, [query], failed),
    async request(request, context) {
      const ours = new OurTools(pinned, context);
      try {
        if (request.method === RESOURCE_READ)
          return { result: await readResource(ours, request.params.uri), outcome: 'ok' };
        if (request.method !== 'resources/list') return notOffered(request);
        return { result: await listResources(ours, baseOf(server)), outcome: 'ok' };
      } catch (thrown) {
        return { ...failure(thrown), ...failed(toCutoverError(thrown)) };
      }
    },
  }),
  // The server reads a table's columns with no ORDER BY.
  comparableResource(text) {
    try {
      return `[${(parseJson(text) as unknown[]).map(canonicalJson).sort()}]`;
    } catch {
      return text;
    }
  },
};
