import { serialize } from 'pg-protocol';
import { messagesFor } from './connection.ts';
import type { Statement } from './sql.ts';

/** Our SQL has few texts. This only bounds what a mistake could leave in Postgres. */
const MAX_PREPARED = 100;

/** Which of our statements one session keeps prepared. */
export class Prepared {
  readonly #limit: number;
  /** By text. `plain` runs it with no values and no description. */
  readonly #known = new Map<string, { name: string; plain: Buffer[] }>();

  /** Unless the session is `ours` alone, nothing is kept in it. */
  constructor(ours: boolean) {
    this.#limit = ours ? MAX_PREPARED : 0;
  }

  /** The messages that run a statement, and prepare it the first time if it recurs. They must then be sent. */
  run(statement: Statement, options?: { describe: boolean; rows: number }): Buffer[] {
    const { text, values, recurs } = statement;
    const known = recurs ? this.#known.get(text) : undefined;
    if (known)
      return options || values.length > 0 ? messagesFor({ values }, { ...options, name: known.name }) : known.plain;
    if (!recurs || this.#known.size >= this.#limit) return messagesFor(statement, options);
    const name = `cutover_${this.#known.size}`;
    this.#known.set(text, { name, plain: [Buffer.concat(messagesFor({}, { name }))] });
    return [serialize.close({ type: 'S', name }), ...messagesFor(statement, { ...options, name })];
  }

  /** After a failure it is unknown which were prepared, so each is closed and prepared again. */
  doubt(): void {
    this.#known.clear();
  }
}
