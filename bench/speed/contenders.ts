import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../../testing/cleanup.ts';
import { BIN, product, workspace } from '../../testing/cutover.ts';
import { startNats } from '../../testing/nats.ts';
import { loopback } from '../../testing/server-process.ts';

const PEERS = { '@toolbox-sdk/server': '1.12.0', '@bytebase/dbhub': '2.1.0', 'mcp-proxy': '6.7.19' };
const PEERS_DIR = join(import.meta.dirname, '../../.cache/peers');
const peer = (path: string): string => join(PEERS_DIR, 'node_modules', path);
const ECHO = [process.execPath, join(import.meta.dirname, 'echo.mjs')];

export interface Call {
  name: string;
  arguments: object;
}

export interface Launch {
  command: string[];
  env?: Record<string, string>;
  /** For HTTP. */
  path?: string;
  token?: string;
}

/** A server, and its way of asking for each thing. It sits out a workload whose tool it lacks. */
export interface Contender {
  name: string;
  ours?: true;
  /** Over stdio where there is no port. With no database, it is a gateway to the echo server. */
  launch(database: string | undefined, port?: number): Promise<Launch>;
  query?(sql: string): Call;
  listTables?(): Call;
  describeTable?(table: string): Call;
  echo?(text: string): Call;
}

/** Outside our dependencies, and without their install scripts. */
export function installPeers(): void {
  mkdirSync(PEERS_DIR, { recursive: true });
  writeFileSync(join(PEERS_DIR, 'package.json'), JSON.stringify({ private: true, dependencies: PEERS }));
  execFileSync('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd: PEERS_DIR, stdio: 'pipe' });
}

const echo = (text: string): Call => ({ name: 'echo', arguments: { text } });

const cutover = (name: string, withNats: boolean): Contender => ({
  name,
  ours: true,
  async launch(database, port) {
    const [command, ...args] = ECHO;
    const gateway = {
      servers: { echo: { command, args, prefix: '' } },
      namespaces: { all: { servers: ['echo'] } },
      endpoints: { work: { namespaces: ['all'] } },
    };
    const place = workspace({
      listen: `${loopback}:${port ?? 0}`,
      nats: withNats ? { url: (await startNats()).url } : undefined,
      ...(database ? { products: { shop: product(database, ['public']) } } : gateway),
    });
    const token = await place.token(...(database ? ['--grant', 'shop/prod'] : ['--endpoint', 'work']));
    return {
      command: [
        process.execPath,
        BIN,
        'serve',
        '--config',
        join(place.dir, 'cutover.yaml'),
        ...(port ? [] : ['--stdio']),
      ],
      env: { CUTOVER_TOKEN: token },
      path: database ? '/mcp' : '/mcp/work',
      token,
    };
  },
  query: (sql) => ({ name: 'query', arguments: { product: 'shop', sql } }),
  listTables: () => ({ name: 'list_tables', arguments: { product: 'shop' } }),
  describeTable: (table) => ({ name: 'describe_table', arguments: { product: 'shop', table } }),
  echo,
});

const toolbox: Contender = {
  name: 'Toolbox',
  async launch(database, port) {
    const { hostname, port: databasePort, pathname, username, password } = new URL(database as string);
    const program = peer(`@toolbox-sdk/server-${process.platform}-${process.arch}/bin/toolbox`);
    const transport = port ? ['--address', loopback, '--port', String(port)] : ['--stdio'];
    return {
      command: [program, '--prebuilt', 'postgres', '--disable-version-check', '--log-level', 'error', ...transport],
      env: {
        POSTGRES_HOST: hostname,
        POSTGRES_PORT: databasePort,
        POSTGRES_DATABASE: pathname.slice(1),
        POSTGRES_USER: username,
        POSTGRES_PASSWORD: password,
      },
    };
  },
  query: (sql) => ({ name: 'execute_sql', arguments: { sql } }),
  listTables: () => ({ name: 'list_tables', arguments: { output_format: 'simple' } }),
  describeTable: (table) => ({ name: 'list_tables', arguments: { table_names: table } }),
};

const dbhub: Contender = {
  name: 'DBHub',
  async launch(database, port) {
    const config = join(tempDir(), 'dbhub.toml');
    const tools = ['name = "execute_sql"\nreadonly = true', 'name = "search_objects"'];
    const sections = tools.map((tool) => `[[tools]]\nsource = "shop"\n${tool}\n`);
    writeFileSync(config, `[[sources]]\nid = "shop"\ndsn = "${database}?sslmode=disable"\n${sections.join('')}`);
    const transport = port ? ['http', '--host', loopback, '--port', String(port)] : ['stdio'];
    return {
      command: [
        process.execPath,
        peer('@bytebase/dbhub/dist/index.js'),
        '--config',
        config,
        '--transport',
        ...transport,
      ],
    };
  },
  query: (sql) => ({ name: 'execute_sql', arguments: { sql } }),
  // As many as our first page has.
  listTables: () => ({ name: 'search_objects', arguments: { object_type: 'table', limit: 200 } }),
  describeTable: (pattern) => ({
    name: 'search_objects',
    arguments: { object_type: 'table', pattern, detail_level: 'full' },
  }),
};

const mcpProxy: Contender = {
  name: 'mcp-proxy',
  launch: async (_, port) => ({
    command: [
      process.execPath,
      peer('mcp-proxy/dist/bin/mcp-proxy.mjs'),
      '--host',
      loopback,
      '--port',
      String(port),
      '--',
      ...ECHO,
    ],
  }),
  echo,
};

export const contenders = [cutover('Cutover', false), cutover('Cutover with NATS', true), toolbox, dbhub, mcpProxy];
