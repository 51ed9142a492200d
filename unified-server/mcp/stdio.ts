import type { Readable, Writable } from 'node:stream';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { drained } from '../../core/shutdown.ts';
import type { Principal } from '../access/principal.ts';
import { LineTransport } from './line-transport.ts';
import { MAX_REQUEST_BYTES, MAX_REQUEST_DEPTH } from './message.ts';
import { ProtocolServer } from './protocol-server.ts';
import type { ToolSource } from './tool-source.ts';

/** A script that pipes requests in and closes gets its answers. A client that died does not keep a statement running. */
const DRAIN_MS = 1500;

export interface StdioOptions {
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
  const open = (): ProtocolServer => {
    const server: ProtocolServer = new ProtocolServer(source, () => ({
      principal: options.principal(),
      client: server.getClientVersion()?.name,
    }));
    return server;
  };
  const session = serveStdio(open, { transport });
  return {
    async close() {
      await drained(() => transport.unanswered.size === 0, DRAIN_MS);
      await session.close();
    },
  };
}
