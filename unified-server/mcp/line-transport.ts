import type { Readable, Writable } from 'node:stream';
import {
  type JSONRPCErrorResponse,
  type JSONRPCMessage,
  type JSONRPCRequest,
  ProtocolErrorCode,
  parseJSONRPCMessage,
  type Transport,
} from '@modelcontextprotocol/server';
import { CutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { decodeMessage, EDGE_LENGTH, errorResponse, idAtEdges, idOf, tooLarge } from './message.ts';

const NEWLINE = 0x0a;

interface LineOptions {
  maxBytes: number;
  maxDepth: number;
  /** What the other side can take. A larger message is not sent. */
  maxSentBytes?: number;
  /** Takes any answer, as over HTTP. The SDK's schema refuses one with an unknown field, whose call would then hang. */
  anyAnswer?: boolean;
  /** Called for a line that is not a message or is past a limit, with the error that a server would answer. */
  onInvalid(refusal: JSONRPCErrorResponse, pastLimit: boolean): void;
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
  /** The end of a line that is too long to keep. */
  #tail = Buffer.alloc(0);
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
    const line = `${JSON.stringify(message)}\n`;
    const { maxSentBytes = Number.POSITIVE_INFINITY } = this.#options;
    if (line.length * 3 > maxSentBytes && Buffer.byteLength(line) > maxSentBytes) {
      const reason = `The request is larger than the ${maxSentBytes} bytes that a stdio server takes.`;
      throw new CutoverError('invalid_arguments', reason, 'Send less, or pass it as a file.');
    }
    // Lines that are sent in one turn of the event loop share a write, and wake the other process once.
    if (!this.#output.writableCorked) {
      this.#output.cork();
      setImmediate(() => this.#output.uncork());
    }
    this.#output.write(line);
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
    const { maxBytes } = this.#options;
    if (this.#length <= maxBytes) this.#pieces.push(piece);
    this.#length += piece.length;
    if (this.#length > maxBytes) this.#tail = Buffer.concat([this.#tail, piece]).subarray(-EDGE_LENGTH);
  }

  #endLine(): void {
    const { maxBytes, maxDepth, onInvalid } = this.#options;
    const [pieces, length] = [this.#pieces, this.#length];
    this.#pieces = [];
    this.#length = 0;
    if (length > maxBytes) {
      const id = idAtEdges(Buffer.concat(pieces, EDGE_LENGTH).toString(), this.#tail.toString());
      onInvalid(tooLarge(maxBytes, id), true);
      return;
    }
    const line = Buffer.concat(pieces).toString().trim();
    if (line === '') return;
    const decoded = decodeMessage(line, maxDepth);
    if ('refusal' in decoded) onInvalid(decoded.refusal, decoded.refusal.error.code !== ProtocolErrorCode.ParseError);
    else this.#deliver(decoded.message);
  }

  #deliver(message: unknown): void {
    try {
      const isAnswer = isObject(message) && message.jsonrpc === '2.0' && !('method' in message);
      if (!(isAnswer && this.#options.anyAnswer)) parseJSONRPCMessage(message);
    } catch {
      const reason = 'The line is not a JSON-RPC message.';
      this.#options.onInvalid(errorResponse(ProtocolErrorCode.InvalidRequest, reason, idOf(message)), false);
      return;
    }
    const { id, method, params } = message as Partial<JSONRPCRequest>;
    if (method === 'notifications/cancelled') this.unanswered.delete(params?.requestId);
    else if (method !== undefined && id !== undefined) this.unanswered.add(id);
    this.onmessage?.(message as JSONRPCMessage);
  }
}
