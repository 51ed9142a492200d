// A stdio MCP server without an SDK, whose behaviour a test chooses with the JSON in its first argument.
import { spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const {
  tools = ['echo'],
  pageSize = 100,
  repeatCursor,
  hang,
  hangOn,
  dieOnListing,
  startMs = 0,
  startsFile,
  grandchildFile,
} = JSON.parse(process.argv[2] ?? '{}');
if (startsFile) appendFileSync(startsFile, `${process.pid}\n`);
if (grandchildFile) appendFileSync(grandchildFile, `${spawn('sleep', ['600'], { stdio: 'ignore' }).pid}`);

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const inputSchema = {
  type: 'object',
  properties: { text: { type: 'string' }, team: { type: 'string' } },
  required: ['team'],
};

const methods = {
  initialize: () => ({
    protocolVersion: '2025-11-25',
    capabilities: { tools: { listChanged: true }, ...(hangOn && { resources: {} }) },
    serverInfo: { name: 'scripted', version: '1' },
  }),
  'tools/list': ({ cursor = '0' }) => {
    if (dieOnListing) {
      send({ method: 'notifications/tools/list_changed' });
      process.exit(1);
    }
    const end = Number(cursor) + pageSize;
    const page = tools.slice(Number(cursor), end).map((name) => ({ name, description: `Does ${name}.`, inputSchema }));
    return { tools: page, nextCursor: end < tools.length ? String(end) : repeatCursor && cursor };
  },
  'tools/call': async ({ name, arguments: given }) => {
    if (given.exit) process.exit(1);
    if (given.add) tools.push(given.add);
    if (given.announce) send({ method: 'notifications/tools/list_changed' });
    await new Promise((resolve) => setTimeout(resolve, given.sleep ?? 0));
    return { content: [{ type: 'text', text: JSON.stringify({ name, given, pid: process.pid, env: process.env }) }] };
  },
};

await new Promise((resolve) => setTimeout(resolve, startMs));
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params = {} } = JSON.parse(line);
  if (id === undefined || hang || method === hangOn) continue;
  if (methods[method]) Promise.resolve(methods[method](params)).then((result) => send({ id, result }));
  else send({ id, error: { code: -32601, message: 'Method not found' } });
}
