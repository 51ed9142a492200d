import { createRequire } from 'node:module';
import { join } from 'node:path';
import { connectClient, workspace } from './cutover.ts';

/** The entry of a server that `scripted-server.mjs` plays. */
export function scripted(script: object = {}, settings: object = {}) {
  return {
    command: process.execPath,
    args: [join(import.meta.dirname, 'scripted-server.mjs'), JSON.stringify(script)],
    ...settings,
  };
}

/** The entry of one of the protocol's own servers: `everything`, `filesystem` or `memory`. */
export function reference(name: string, args: string[] = [], settings: object = {}) {
  const main = createRequire(import.meta.url).resolve(`@modelcontextprotocol/server-${name}/dist/index.js`);
  return { command: process.execPath, args: [main, ...args], ...settings };
}

/** Serves a configuration. Unless it says otherwise, the namespace `all` has every server, and is the endpoint `work`. */
export async function gateway(config: any, environment = {}) {
  const filled = (given: any) => ({
    namespaces: { all: { servers: Object.keys(given.servers ?? {}) } },
    endpoints: { work: { namespaces: Object.keys(given.namespaces ?? { all: 1 }) } },
    ...given,
  });
  const place = workspace(filled(config), environment);
  const server = await place.serve();
  const url = `${server.url}/mcp/work`;
  const token = (...flags: string[]) => place.token('--endpoint', 'work', ...flags);
  const connect = async (...flags: string[]) => connectClient(url, await token(...flags));
  /** This endpoint, as another gateway's server. */
  const entry = async () => ({ url, headers: { Authorization: `Bearer ${await token('--grant', '*/*')}` } });
  return { ...place, server, url, token, connect, entry, configure: (next: object) => place.configure(filled(next)) };
}

export async function toolNames(client: { listTools(): Promise<{ tools: { name: string }[] }> }): Promise<string[]> {
  return (await client.listTools()).tools.map(({ name }) => name);
}
