import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import pg from 'pg';
import { legacyTools, type Read } from './legacy-tools.ts';

export interface LegacyServerOptions {
  name: string;
  databaseUrl: string;
  schema: string;
  token: string;
}

export interface LegacyServer {
  url: string;
  stop(): Promise<void>;
}

/** The kind of server that Cutover replaces: one database, one static token, and no code in common with ours. */
export async function startLegacyServer(options: LegacyServerOptions): Promise<LegacyServer> {
  const pool = new pg.Pool({ connectionString: options.databaseUrl, max: 4, types: { getTypeParser: () => String } });
  // A lost connection fails the call that uses it. Without listeners it would end the process too.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const read = readOnly(pool, options.schema);

  const http = createServer((request, response) => {
    if (request.headers.authorization !== `Bearer ${options.token}`) response.writeHead(401).end();
    else if (request.method !== 'POST') response.writeHead(405, { allow: 'POST' }).end();
    else answer(mcpServer(options.name, read), request, response).catch(() => response.destroy());
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`,
    async stop() {
      http.close().closeAllConnections();
      if (!pool.ending) await pool.end();
    },
  };
}

function mcpServer(name: string, read: Read): McpServer {
  const server = new McpServer({ name, version: '1.0.0' });
  for (const [toolName, tool] of Object.entries(legacyTools)) {
    server.registerTool(toolName, { description: tool.description, inputSchema: tool.arguments }, async (args) => ({
      content: [{ type: 'text', text: await tool.run(read, args) }],
    }));
  }
  return server;
}

/** Without sessions, the SDK wants a server and a transport for each request. */
async function answer(server: McpServer, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  response.on('close', () => void server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

function readOnly(pool: pg.Pool, schema: string): Read {
  return async (text, values) => {
    const client = await pool.connect();
    try {
      await client.query(`begin read only; set local search_path = ${pg.escapeIdentifier(schema)}`);
      // The extended protocol takes one statement, so `commit; delete …` cannot leave the transaction.
      const statement = { text, values, rowMode: 'array' as const, queryMode: 'extended' };
      return await client.query(statement);
    } finally {
      await client.query('rollback').then(() => client.release(), client.release);
    }
  };
}
