// A server whose tools know only paths, for the relay's tests and its 1 GB check.
import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { symlink } from 'node:fs/promises';
import { basename } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';

const server = new McpServer({ name: 'paths', version: '1' });
const tool = (name, inputSchema, run) =>
  server.registerTool(name, { inputSchema }, async (given, extra) => ({
    content: [{ type: 'text', text: JSON.stringify((await run(given, extra)) ?? {}) }],
  }));

async function describe(path) {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return { path, name: basename(path), sha256: hash.digest('hex') };
}

tool('digest', { path: z.string() }, ({ path }) => describe(path));
tool('digest_all', { paths: z.array(z.string()) }, ({ paths }) => Promise.all(paths.map(describe)));
tool('copy', { from: z.string(), to: z.string() }, ({ from, to }) =>
  pipeline(createReadStream(from), createWriteStream(to)),
);
tool('confirm_copy', { from: z.string(), to: z.string() }, async ({ from, to }, { _meta, sendNotification }) => {
  await sendNotification({
    method: 'notifications/progress',
    params: { progressToken: _meta?.progressToken, progress: 1, message: `Read ${from}` },
  });
  await server.server.elicitInput({ message: `Copy ${from}?`, requestedSchema: { type: 'object', properties: {} } });
  await pipeline(createReadStream(from), createWriteStream(to));
});
tool('link', { to: z.string() }, ({ to }) => symlink(import.meta.filename, to));
tool('idle', { to: z.string(), count: z.number().optional() }, ({ to }) => ({ to }));

await server.connect(new StdioServerTransport());
