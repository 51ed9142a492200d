import { EventEmitter } from 'node:events';
import { parse } from 'pg-protocol';

/** `pg`'s parser listens to this, as if it were a socket. */
const input = new EventEmitter();
let parsed: unknown;
void parse(input as NodeJS.ReadableStream, (message) => {
  parsed = message;
});

/** Decodes one whole message of Postgres's. */
export function parseMessage<Parsed>(message: Buffer): Parsed {
  input.emit('data', message);
  return parsed as Parsed;
}
