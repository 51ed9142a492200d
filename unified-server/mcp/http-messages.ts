import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { stringifyJson } from '../../core/json.ts';

export function sendJson(response: ServerResponse, status: number, body: unknown, headers?: OutgoingHttpHeaders): void {
  const text = Buffer.from(stringifyJson(body));
  response.writeHead(status, {
    'content-type': 'application/json',
    'content-length': text.length,
    ...headers,
  });
  response.end(text);
}

/** The body as text, or nothing as soon as it passes `maxBytes`. The rest is then read and thrown away. */
export function readBody(request: IncomingMessage, maxBytes: number): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let length = 0;
    if (Number(request.headers['content-length']) > maxBytes) resolve(undefined);
    request.on('data', (chunk: Buffer) => {
      length += chunk.length;
      if (length > maxBytes) resolve(undefined);
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(Buffer.concat(chunks).toString()));
    request.on('error', reject);
  });
}

export function headerOf(request: IncomingMessage, name: string): string | undefined {
  return request.headers[name]?.toString();
}

export function bearerOf(request: IncomingMessage): string | undefined {
  return request.headers.authorization?.match(/^Bearer +(.+)$/i)?.[1];
}
