import { randomUUID } from 'node:crypto';
import { CutoverError, messageOf, toCutoverError } from '../core/errors.ts';
import { Shutdown } from '../core/shutdown.ts';
import { checkIsolation, type IsolationOptions } from '../parity/isolation/check.ts';
import type { IsolationReport } from '../parity/isolation/report.ts';
import type { Session, Target } from '../parity/isolation/subject.ts';
import { ROOT_ENDPOINT } from '../unified-server/access/principal.ts';
import { pathOf } from '../unified-server/mcp/paths.ts';
import { Upstream } from '../unified-server/mcp/upstream.ts';
import { limitsOf } from '../unified-server/postgres/config.ts';
import { connectClient } from '../unified-server/postgres/handshake.ts';
import { Policy } from '../unified-server/sql-guard/policy.ts';
import type { Config } from './config.ts';
import { describeIsolation } from './isolation-text.ts';
import { openRuntime, type Runtime } from './runtime.ts';
import { openService, serveHttp } from './server.ts';

export type { IsolationReport };

/** Tokens are revoked when the run ends. This bounds those of a run that is killed. */
const TOKEN_LIFETIME_MS = 60 * 60_000;

export interface RunOptions extends IsolationOptions {
  /** A running server that shares this configuration's state. The default is to start one in this process. */
  url?: string;
}

/** Checks isolation on the configured databases, and records the result as evidence. */
export async function runIsolation(runtime: Runtime, options: RunOptions = {}): Promise<IsolationReport> {
  const { config, log, secrets } = runtime;
  const url = new URL(options.url ?? (await startServer(runtime)));
  if (url.pathname === '/') url.pathname = pathOf(ROOT_ENDPOINT);
  const report = await checkIsolation(
    {
      targets: targetsOf(config),
      argumentNames: config.argumentNames,
      openSession: (grants) => openSession(runtime, url.href, grants),
    },
    options,
  ).catch((thrown) => {
    if (options.url === undefined || toCutoverError(thrown).code !== 'unavailable') throw thrown;
    const hint = "Check that it runs, and that it shares this configuration's `dataDir`, which holds the run's tokens.";
    throw new CutoverError('unavailable', messageOf(thrown), hint, { cause: thrown });
  });
  const { build, targets, seed, calls, held, pairs } = report;
  await log.append({ type: 'isolation', build, targets, seed, calls, held, pairs });
  return { ...report, problems: report.problems.map((problem) => secrets.hide(problem)) };
}

/** `parity isolation` for a test suite. Unless isolation holds, rejects with the command's text, and the report as `cause`. */
export async function assertIsolation(options: RunOptions & { config?: string } = {}): Promise<IsolationReport> {
  const { env: environment, stdin, stdout, stderr } = process;
  const { signal = new AbortController().signal } = options;
  const shutdown = new Shutdown();
  try {
    const terminal = { environment, cwd: process.cwd(), stdin, stdout, stderr, signal };
    const report = await runIsolation(await openRuntime({ ...terminal, args: [], options, shutdown }), options);
    if (!report.held) throw new Error(describeIsolation(report), { cause: report });
    return report;
  } finally {
    await shutdown.close();
  }
}

async function startServer(runtime: Runtime): Promise<string> {
  return (await serveHttp(runtime, await openService(runtime), { host: '127.0.0.1', port: 0 })).url;
}

async function openSession({ tokens }: Runtime, url: string, grants: readonly string[]): Promise<Session> {
  const name = `isolation-${randomUUID()}`;
  const principal = { name, grants, scopes: [], endpoints: [ROOT_ENDPOINT], harness: true } as const;
  const token = await tokens.create(principal, TOKEN_LIFETIME_MS);
  const server = new Upstream('the server', { url, headers: { authorization: `Bearer ${token}` } });
  return {
    listTools: (context) => server.listTools(context),
    callTool: (call, context) => server.callTool(call, context),
    close: () => server.close().finally(() => tokens.revoke(name)),
  };
}

function targetsOf(config: Config): Target[] {
  return [...config.products].flatMap(([product, settings]) => {
    const policy = new Policy(settings);
    const common = {
      product,
      schemas: settings.schemas,
      deniedTables: policy.deniedTables.map(({ table }) => table),
      partlyDeniedTables: policy.deniedColumns.map(({ table }) => table),
      timeoutMs: limitsOf(config, settings).timeoutMs,
    };
    return [...settings.instances].map(([instance, { url }]) => ({
      ...common,
      instance,
      connect: (more) => connectClient(url, more),
    }));
  });
}
