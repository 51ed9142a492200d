import {
  Client,
  ProtocolError,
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
  type OtherRequest,
  type Tool,
  type ToolCall,
  type ToolSource,
} from './tool-source.ts';

/** Where another MCP server is. */
export type Address = Command | { url: string; headers?: Readonly<Record<string, string>> };

const CONNECT_TIMEOUT_MS = 60_000;
const CALL_TIMEOUT_MS = 10 * 60_000;
const MAX_PAGES = 1000;

/** Results pass through as they came: the SDK's own schemas drop fields that they do not know. */
const anyResult = z.looseObject({});

type Result = Record<string, unknown>;
type Cancellable = Pick<CallContext, 'signal'>;

/** Another MCP server, as a tool source. It connects on first use, and again after the connection is lost. */
export class Upstream implements ToolSource {
  readonly #name: string;
  readonly #address: Address;
  #connection: { client: Client; ready: Promise<Client> } | undefined;

  constructor(name: string, address: Address) {
    this.#name = name;
    this.#address = address;
  }

  async listTools(context?: Cancellable): Promise<Tool[]> {
    const tools = new Map<string, Tool>();
    const cursors = new Set<unknown>();
    let cursor: unknown;
    do {
      cursors.add(cursor);
      const page = await this.#send('tools/list', cursor === undefined ? {} : { cursor }, context).catch((thrown) => {
        throw this.#explain(thrown, context);
      });
      for (const tool of (page.tools ?? []) as Tool[]) tools.set(tool.name, tool);
      cursor = page.nextCursor ?? undefined;
    } while (!cursors.has(cursor) && cursors.size < MAX_PAGES);
    return [...tools.values()];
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
    try {
      return await client.request({ method, params }, anyResult, { signal: context?.signal, timeout: CALL_TIMEOUT_MS });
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
