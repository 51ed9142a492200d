import type { Readable, Writable } from 'node:stream';
import { type JSONRPCMessage, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { drained } from '../../core/shutdown.ts';
import type { Principal } from '../access/principal.ts';
import { LineTransport } from './line-transport.ts';
import { serveListen } from './listen-request.ts';
import { errorResponse, MAX_REQUEST_BYTES, MAX_REQUEST_DEPTH } from './message.ts';
import { ProtocolServer } from './protocol-server.ts';
import { Sessions } from './session.ts';
import type { ToolSource } from './tool-source.ts';
import type { Message } from './wire.ts';

/** A script that pipes requests in and closes gets its answers. A client that died does not keep a statement running. */
const DRAIN_MS = 1500;
const SESSION = 'stdio';
const MAX_LISTENS = 1000;

interface StdioOptions {
  input: Readable;
  output: Writable;
  /** Asked on every request, so that a revocation takes hold. */
  principal(): Principal;
}

/** Serves one client over a pair of streams. */
export function serveOverStreams(source: ToolSource, options: StdioOptions): { close(): Promise<void> } {
  const transport: LineTransport = new LineTransport(options.input, options.output, {
    maxBytes: MAX_REQUEST_BYTES,
    maxDepth: MAX_REQUEST_DEPTH,
    onInvalid: (refusal) => void transport.send(refusal),
  });
  const sessions = new Sessions();
  const listens = new Map<unknown, AbortController>();
  let stopListening: (() => void) | undefined;
  const { session } = sessions.keep(SESSION, () => stopListening?.());
  const tell = (message: Message): void => {
    // A token that was revoked opens no endpoint.
    if (options.principal().endpoints.length > 0) void transport.send({ jsonrpc: '2.0', ...message } as JSONRPCMessage);
  };

  const open = (): ProtocolServer => {
    const capabilities = (): Record<string, unknown> | undefined => server.getClientCapabilities();
    const server: ProtocolServer = new ProtocolServer(
      source,
      () => ({
        principal: options.principal(),
        client: server.getClientVersion()?.name,
        session: SESSION,
        capabilities,
      }),
      sessions,
    );
    server.oninitialized = () => {
      stopListening ??= session.listen(source, options.principal(), tell);
    };
    return server;
  };
  const served = serveStdio(open, { transport });

  // The SDK would answer `subscriptions/listen` itself, and never tell the source which resources are wanted.
  const listen = async (request: Message): Promise<void> => {
    const ending = new AbortController();
    transport.unanswered.delete(request.id);
    listens.get(request.id)?.abort();
    listens.set(request.id, ending);
    const last = await serveListen(source, request, { principal: options.principal(), signal: ending.signal }, tell);
    if (listens.get(request.id) === ending && listens.delete(request.id)) tell(last);
  };
  const toSdk = transport.onmessage;
  transport.onmessage = (message) => {
    const { id, method, params } = message as Message;
    if (method === 'subscriptions/listen' && id !== undefined) {
      if (listens.size < MAX_LISTENS) void listen(message as Message);
      else
        tell(errorResponse(ProtocolErrorCode.InternalError, `At most ${MAX_LISTENS} subscriptions can be open.`, id));
    } else if (method === 'notifications/cancelled' && listens.has(params?.requestId)) {
      listens.get(params?.requestId)?.abort();
      listens.delete(params?.requestId);
    } else toSdk?.(message);
  };

  return {
    async close() {
      for (const ending of listens.values()) ending.abort();
      await drained(() => transport.unanswered.size === 0, DRAIN_MS);
      sessions.close();
      await served.close();
    },
  };
}
