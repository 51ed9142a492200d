import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { CutoverError, cancelled } from '../../core/errors.ts';
import { asText } from '../../core/json.ts';
import { drained } from '../../core/shutdown.ts';
import { reasonOf } from '../access/issuer.ts';
import type { Principal } from '../access/principal.ts';
import { Audience } from './audience.ts';
import { type Address, Connection } from './connection.ts';
import { SessionExpired } from './http-wire.ts';
import { type Asker, Silence, type UpstreamLimits } from './pending-call.ts';
import { argumentHeaders } from './request-headers.ts';
import { Subscriptions } from './subscriptions.ts';
import {
  type Answer,
  type CallToolResult,
  failure,
  type Notice,
  type OtherRequest,
  type Tool,
  type ToolCall,
  type ToolSource,
} from './tool-source.ts';

export type { Address };

const LIMITS: UpstreamLimits = { silenceMs: 10 * 60_000, inputMs: 10 * 60_000, maxAnswerBytes: 256 * 1024 * 1024 };
const MAX_PAGES = 1000;
const RECONNECT_MS = 2000;

type Result = Record<string, unknown>;

/** Another MCP server, as a tool source. It connects on first use, and again after the connection is lost. */
export class Upstream implements ToolSource {
  /** As the server last declared. */
  hasResources = false;
  /** Whether arguments go in headers too, as they do in 2026 over HTTP. */
  sendsHeaders = false;
  readonly #name: string;
  readonly #address: Address;
  readonly #limits: UpstreamLimits;
  readonly #listeners = new Set<(notice: Notice) => void>();
  readonly #subscriptions = new Subscriptions();
  /** It outlasts a connection, as subscriptions do, and as the server's own memory may. */
  readonly #audience = new Audience();
  /** Sessions that the server forgot, whose last calls are still under way. */
  readonly #expired = new Set<Connection>();
  /** By name, as last listed. */
  #tools = new Map<unknown, Partial<Tool>>();
  #reconnecting: NodeJS.Timeout | undefined;
  #current: { connection: Connection; ready: Promise<Connection> } | undefined;

  constructor(name: string, address: Address, limits: Partial<UpstreamLimits> = {}) {
    this.#name = name;
    this.#address = address;
    this.#limits = { ...LIMITS, ...limits };
  }

  get hasSubscribers(): boolean {
    return this.#subscriptions.size > 0;
  }

  listTools(context?: Asker): Promise<Tool[]> {
    return this.listAll('tools/list', 'tools', context) as Promise<Tool[]>;
  }

  /** Every page of a listing, whose items are under `key`. Nothing, where the server does not have that kind. */
  async listAll(method: string, key: string, context?: Asker): Promise<unknown[]> {
    const items = new Map<string, Result>();
    const cursors = new Set<unknown>();
    let cursor: unknown;
    this.#audience.add(context);
    try {
      const { capabilities } = await this.#connect();
      if (!capabilities[method.split('/')[0] as string]) return [];
      do {
        cursors.add(cursor);
        const page = await this.#send(method, cursor === undefined ? {} : { cursor }, context);
        for (const item of (page[key] ?? []) as Result[])
          items.set(asText(item.uri ?? item.uriTemplate ?? item.name), item);
        cursor = page.nextCursor ?? undefined;
      } while (!cursors.has(cursor) && cursors.size < MAX_PAGES);
    } catch (thrown) {
      if (!(thrown instanceof ProtocolError && thrown.code === ProtocolErrorCode.MethodNotFound))
        throw this.#explain(thrown, context);
    }
    if (key === 'tools') this.#tools = new Map([...items.values()].map((tool) => [tool.name, tool]));
    return [...items.values()];
  }

  /** Hears what the server says outside any call. */
  onNotice(listener: (notice: Notice) => void): void {
    this.#listeners.add(listener);
  }

  listen(_: Principal, listener: (notice: Notice) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async callTool(call: ToolCall, context?: Asker): Promise<Answer> {
    // We offer no tasks, so a call that asks to be one is made as any other.
    const answer = await this.request(
      {
        method: 'tools/call',
        params: { ...context?.back?.params, task: undefined, name: call.tool, arguments: call.arguments },
      },
      context,
    );
    const result = answer.result as CallToolResult;
    const outputSchema = result.structuredContent === undefined ? undefined : this.#tools.get(call.tool)?.outputSchema;
    return answer.outcome === 'ok' && result.isError
      ? { result, outcome: 'error', code: 'upstream_error', outputSchema }
      : { ...answer, result, outputSchema };
  }

  async request({ method, params }: OtherRequest, context?: Asker): Promise<Answer<Result>> {
    this.#audience.add(context);
    try {
      // Callers share a subscription, so it ends only when the last of them lets go of `held`.
      if (method === 'resources/unsubscribe') return { result: {}, outcome: 'ok' };
      if (method !== 'resources/subscribe' || !context?.held)
        return { result: await this.#send(method, params, context), outcome: 'ok' };
      const connection = await this.#connect();
      await this.#subscriptions.hold(asText(params.uri), context.held, connection.subscribe.bind(connection));
      return { result: {}, outcome: 'ok' };
    } catch (thrown) {
      const answer = failure(this.#explain(thrown, context));
      if (!(thrown instanceof ProtocolError)) return answer;
      return { ...answer, protocolError: { code: thrown.code, message: thrown.message, data: thrown.data } };
    }
  }

  /** Ends the connection, and the process if we started it. A later call connects again. */
  async close(): Promise<void> {
    clearTimeout(this.#reconnecting);
    const connections = [this.#current?.connection, ...this.#expired];
    this.#current = undefined;
    await Promise.all(connections.map((connection) => connection?.close()));
  }

  async #send(method: string, params: Result, context: Asker | undefined, retry = true): Promise<Result> {
    const connection = await this.#connect();
    const headers = connection.modern
      ? argumentHeaders(this.#tools.get(params.name)?.inputSchema, params.arguments)
      : undefined;
    try {
      return await connection.request(method, params, context, headers);
    } catch (thrown) {
      // A server that forgot our session has not run the call, so this is the one failure that is safe to repeat.
      if (!retry || !(thrown instanceof SessionExpired)) throw thrown;
      void this.#retire(connection);
      return this.#send(method, params, context, false);
    }
  }

  /** Other calls may still be waiting for the same refusal. */
  async #retire(connection: Connection): Promise<void> {
    if (this.#current?.connection !== connection) return;
    this.#current = undefined;
    this.#expired.add(connection);
    await drained(() => connection.isIdle, this.#limits.silenceMs);
    await connection.close();
    this.#expired.delete(connection);
  }

  #connect(): Promise<Connection> {
    if (this.#current) return this.#current.ready;
    const noticed = (notice: Notice): void => {
      for (const listener of this.#listeners) listener(notice);
    };
    const lost = (): void => {
      if (this.#current?.connection !== connection) return;
      this.#current = undefined;
      this.#reconnectForSubscribers();
    };
    const expired = (): void => {
      void this.#retire(connection);
      this.#reconnectForSubscribers();
      // A server that restarted may have other tools, and listing them connects again.
      noticed({ method: 'notifications/tools/list_changed' });
    };
    const connection: Connection = new Connection(this.#address, this.#limits, this.#audience, {
      noticed,
      lost,
      expired,
    });
    const ready = connection.open().then(
      () => {
        this.hasResources = Boolean(connection.capabilities.resources);
        this.sendsHeaders = connection.modern && 'url' in this.#address;
        this.#subscriptions.renew(connection.subscribe.bind(connection));
        return connection;
      },
      async (cause) => {
        lost();
        await connection.close();
        throw this.#unavailable(cause, connection.lastWords);
      },
    );
    this.#current = { connection, ready };
    return ready;
  }

  /** A subscriber only waits, so no call may come that would connect again. */
  #reconnectForSubscribers(): void {
    clearTimeout(this.#reconnecting);
    this.#reconnecting = setTimeout(() => {
      if (this.hasSubscribers) this.#connect().catch(() => {});
    }, RECONNECT_MS).unref();
  }

  #explain(thrown: unknown, context?: Asker): CutoverError {
    if (context?.signal?.aborted) return cancelled();
    if (thrown instanceof CutoverError) return thrown;
    if (thrown instanceof ProtocolError) {
      return new CutoverError('upstream_error', thrown.message, `This is the answer of ${this.#name}.`);
    }
    if (thrown instanceof Silence) {
      return new CutoverError('timeout', `${this.#name} did not answer in time.`, 'The call may still have run.');
    }
    return this.#unavailable(thrown);
  }

  #unavailable(cause: unknown, lastWords = ''): CutoverError {
    const message = `Cannot reach ${this.#name}: ${reasonOf(cause)}${lastWords && `. It said: ${lastWords}`}`;
    return new CutoverError('unavailable', message, 'Check that it runs, and its address and credentials.', { cause });
  }
}
