import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { asOwnStep } from '../../core/overwork.ts';
import { piecesOf } from './tool-lists.ts';
import { type Trace, traceIn } from './trace.ts';

const SHORT = 4096;

export function sendJson(response: ServerResponse, status: number, body: unknown, headers?: OutgoingHttpHeaders): void {
  // A short text leaves in one piece with the headers. A long one would be copied for that, and measured twice.
  const pieces = piecesOf(body).map((piece) =>
    typeof piece === 'string' && piece.length > SHORT ? Buffer.from(piece) : piece,
  );
  response.writeHead(status, {
    'content-type': 'application/json',
    'content-length': pieces.reduce((sum, piece) => sum + Buffer.byteLength(piece), 0),
    ...headers,
  });
  const last = pieces.pop();
  for (const piece of pieces) response.write(piece);
  // Calls that were gathered then have all their replies ready before the first wakes a client.
  void asOwnStep(() => response.end(last));
}

/** The body as text, or nothing as soon as it passes `maxBytes`. The rest is then read and thrown away. */
export function readBody(request: IncomingMessage, maxBytes: number): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let length = 0;
    if (Number(headerOf(request, 'content-length')) > maxBytes) resolve(undefined);
    request.on('data', (chunk: Buffer) => {
      length += chunk.length;
      if (length > maxBytes) resolve(undefined);
      else chunks.push(chunk);
    });
    request.on('end', () => resolve((chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)).toString()));
    request.on('error', reject);
  });
}

/** Each client's order of headers is a new shape to V8, which would recompile every function that reads one by name. */
export function headerOf(request: IncomingMessage, name: string): string | undefined {
  return request.headers[name]?.toString();
}

export function traceOf(request: IncomingMessage): Trace | undefined {
  return headerOf(request, 'traceparent') === undefined ? undefined : traceIn(request.headers);
}

export function bearerOf(request: IncomingMessage): string | undefined {
  return headerOf(request, 'authorization')?.match(/^Bearer +(.+)$/i)?.[1];
}
