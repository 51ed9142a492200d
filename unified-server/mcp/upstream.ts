import {
  Client,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { z } from 'zod';
import { version } from '../../core/build.ts';
import { CutoverError, cancelled, messageOf } from '../../core/errors.ts';
import { restoreNumbers } from '../../core/json.ts';
import { ChildTransport, type Command } from './child-transport.ts';
import {
  type Answer,
  type CallContext,
  type CallToolResult,
  failure,
  type Notice,
  type OtherRequest,
  type Tool,
  type ToolCall,
  type ToolSource,
  VIA_KEY,
} from './tool-source.ts';

/** Where another MCP server is. */
export type Address = Command | { url: string; headers?: Readonly<Record<string, string>> };

const CONNECT_TIMEOUT_MS = 60_000;
const CALL_TIMEOUT_MS = 10 * 60_000;
const MAX_PAGES = 1000;

/** Results pass through as they came: the SDK's own schemas drop fields that they do not know. */
const anyResult = z.looseObject({});

type Result = Record<string, unknown>;
type Cancellable = Pick<CallContext, 'signal' | 'via'>;

/** Another MCP server, as a tool source. It connects on first use, and again after the connection is lost. */
export class Upstream implements ToolSource {
  readonly #name: string;
  readonly #address: Address;
  #listener: ((notice: Notice) => void) | undefined;
  #connection: { client: Client; ready: Promise<Client> } | undefined;

  constructor(name: string, address: Address) {
    this.#name = name;
    this.#address = address;
  }

  listTools(context?: Cancellable): Promise<Tool[]> {
    return this.listAll('tools/list', 'tools', context) as Promise<Tool[]>;
  }

  /** Every page of a listing, whose items are under `key`. Nothing, where the server does not have that kind. */
  async listAll(method: string, key: string, context?: Cancellable): Promise<unknown[]> {
    const items = new Map<string, unknown>();
    const cursors = new Set<unknown>();
    let cursor: unknown;
    try {
      const capabilities: Record<string, unknown> = (await this.#connect()).getServerCapabilities() ?? {};
      if (!capabilities[method.split('/')[0] as string]) return [];
      do {
        cursors.add(cursor);
        const page = await this.#send(method, cursor === undefined ? {} : { cursor }, context);
        for (const item of (page[key] ?? []) as Result[])
          items.set(String(item.uri ?? item.uriTemplate ?? item.name), item);
        cursor = page.nextCursor ?? undefined;
      } while (!cursors.has(cursor) && cursors.size < MAX_PAGES);
    } catch (thrown) {
      if (!(thrown instanceof ProtocolError && thrown.code === ProtocolErrorCode.MethodNotFound))
        throw this.#explain(thrown, context);
    }
    return [...items.values()];
  }

  /** Hears what the server says outside any call. */
  onNotice(listener: (notice: Notice) => void): void {
    this.#listener = listener;
  }

  async callTool(call: ToolCall, context?: Cancellable): Promise<Answer> {
    const answer = await this.request(
      { method: 'tools/call', params: { name: call.tool, arguments: call.arguments } },
      context,
    );
    const result = answer.result as CallToolResult;
    return answer.outcome === 'ok' && result.isError
      ? { result, outcome: 'error', code: 'upstream_error' }
      : { ...answer, result };
  }

  async request({ method, params }: OtherRequest, context?: Cancellable): Promise<Answer<Result>> {
    try {
      return { result: await this.#send(method, params, context), outcome: 'ok' };
    } catch (thrown) {
      const answer = failure(this.#explain(thrown, context));
      if (!(thrown instanceof ProtocolError)) return answer;
      return { ...answer, protocolError: { code: thrown.code, message: thrown.message, data: thrown.data } };
    }
  }

  /** Ends the connection, and the process if we started it. A later call connects again. */
  async close(): Promise<void> {
    const connection = this.#connection;
    this.#connection = undefined;
    await connection?.client.close();
  }

  async #send(method: string, params: Result, context: Cancellable | undefined, retry = true): Promise<Result> {
    const client = await this.#connect();
    const toCutover = context?.via && client.getServerVersion()?.name === 'cutover';
    const sent = toCutover ? { ...params, _meta: { ...(params._meta as object), [VIA_KEY]: context.via } } : params;
    try {
      return await client.request({ method, params: sent }, anyResult, {
        signal: context?.signal,
        timeout: CALL_TIMEOUT_MS,
      });
    } catch (thrown) {
      // A server that forgot our session has not run the call, so this is the one failure that is safe to repeat.
      // The specification says 404, but the SDK's own examples answer 400.
      const forgotten = thrown instanceof SdkHttpError && [400, 404].includes(thrown.status);
      if (!retry || !forgotten || client.transport?.sessionId === undefined) throw thrown;
      // Not closed, since other calls may still be waiting for the same refusal.
      if (this.#connection?.client === client) this.#connection = undefined;
      setTimeout(() => void client.close(), CONNECT_TIMEOUT_MS).unref();
      return this.#send(method, params, context, false);
    }
  }

  #connect(): Promise<Client> {
    if (this.#connection) return this.#connection.ready;
    const transport = transportTo(this.#address);
    const client = new Client({ name: 'cutover', version });
    const forget = (): void => {
      if (this.#connection?.client === client) this.#connection = undefined;
    };
    client.onclose = forget;
    client.fallbackNotificationHandler = async ({ method, params }) => this.#listener?.({ method, params });
    const ready = client.connect(transport, { timeout: CONNECT_TIMEOUT_MS }).then(
      () => client,
      async (cause) => {
        forget();
        await transport.close();
        throw this.#unavailable(cause, transport instanceof ChildTransport ? transport.lastWords.trim() : '');
      },
    );
    this.#connection = { client, ready };
    return ready;
  }

  #explain(thrown: unknown, context?: Cancellable): CutoverError {
    if (context?.signal.aborted) return cancelled();
    if (thrown instanceof CutoverError) return thrown;
    if (thrown instanceof ProtocolError) {
      return new CutoverError('upstream_error', thrown.message, `This is the answer of ${this.#name}.`);
    }
    if (thrown instanceof SdkError && thrown.code === SdkErrorCode.RequestTimeout) {
      return new CutoverError('timeout', `${this.#name} did not answer in time.`, 'The call may still have run.');
    }
    return this.#unavailable(thrown);
  }

  #unavailable(cause: unknown, lastWords = ''): CutoverError {
    // `fetch` says only "fetch failed", and keeps the reason in its cause.
    const reason = messageOf(cause instanceof TypeError && cause.cause ? cause.cause : cause);
    const message = `Cannot reach ${this.#name}: ${reason}${lastWords && `. It said: ${lastWords}`}`;
    return new CutoverError('unavailable', message, 'Check that it runs, and its address and credentials.', { cause });
  }
}

function transportTo(address: Address): Transport {
  if ('command' in address) return new ChildTransport(address);
  return new StreamableHTTPClientTransport(new URL(address.url), {
    requestInit: { headers: { ...address.headers } },
    fetch: (url, init) =>
      fetch(url, typeof init?.body === 'string' ? { ...init, body: restoreNumbers(init.body) } : init),
  });
}
