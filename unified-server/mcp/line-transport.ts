import type { Readable, Writable } from 'node:stream';
import {
  type JSONRPCErrorResponse,
  type JSONRPCMessage,
  type JSONRPCRequest,
  ProtocolErrorCode,
  parseJSONRPCMessage,
  type Transport,
} from '@modelcontextprotocol/server';
import { stringifyJson } from '../../core/json.ts';
import { decodeMessage, errorResponse, idOf, tooLarge } from './message.ts';

const NEWLINE = 0x0a;

export interface LineOptions {
  maxBytes: number;
  maxDepth: number;
  /** Called for a line that is not a message, with the error that a server would answer. */
  onInvalid(refusal: JSONRPCErrorResponse): void;
}

/** MCP's stdio framing. Unlike the SDK's, it keeps big numbers exact, and one bad line does not end the session. */
export class LineTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  onerror?: (error: Error) => void;
  /** The ids of requests that came in and have had no answer yet. */
  readonly unanswered = new Set<unknown>();
  readonly #input: Readable;
  readonly #output: Writable;
  readonly #options: LineOptions;
  #pieces: Buffer[] = [];
  #length = 0;
  #closed = false;

  constructor(input: Readable, output: Writable, options: LineOptions) {
    this.#input = input;
    this.#output = output;
    this.#options = options;
  }

  async start(): Promise<void> {
    this.#input.on('data', this.#receive);
    this.#input.on('end', () => this.#endLine());
    for (const stream of [this.#input, this.#output]) stream.on('error', () => this.close());
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!('method' in message)) this.unanswered.delete(message.id);
    this.#output.write(`${stringifyJson(message)}\n`);
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.#input.off('data', this.#receive).pause();
    this.onclose?.();
  }

  readonly #receive = (chunk: Buffer): void => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.#collect(chunk.subarray(start, end));
      this.#endLine();
      start = end + 1;
    }
    if (start < chunk.length) this.#collect(chunk.subarray(start));
  };

  #collect(piece: Buffer): void {
    this.#length += piece.length;
    if (this.#length <= this.#options.maxBytes) this.#pieces.push(piece);
  }

  #endLine(): void {
    const { maxBytes, maxDepth, onInvalid } = this.#options;
    const line = this.#length > maxBytes ? undefined : Buffer.concat(this.#pieces).toString().trim();
    this.#pieces = [];
    this.#length = 0;
    if (line === '') return;
    const decoded = line === undefined ? { refusal: tooLarge(maxBytes) } : decodeMessage(line, maxDepth);
    if ('refusal' in decoded) onInvalid(decoded.refusal);
    else this.#deliver(decoded.message);
  }

  #deliver(message: unknown): void {
    try {
      parseJSONRPCMessage(message);
    } catch {
      const reason = 'The line is not a JSON-RPC message.';
      this.#options.onInvalid(errorResponse(ProtocolErrorCode.InvalidRequest, reason, idOf(message)));
      return;
    }
    const { id, method, params } = message as Partial<JSONRPCRequest>;
    if (method === 'notifications/cancelled') this.unanswered.delete(params?.requestId);
    else if (method !== undefined && id !== undefined) this.unanswered.add(id);
    this.onmessage?.(message as JSONRPCMessage);
  }
}
