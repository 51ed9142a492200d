import { deserialize, serialize } from 'node:v8';
import pLimit from 'p-limit';
import { digestOf } from '../core/digest.ts';
import { messageOf } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import type { Entry, EventLog } from '../streams/event-log.ts';
import type { LogEvent } from '../streams/events.ts';
import type { Shelf } from '../streams/shelf.ts';
import { type Ledger, observe } from './ledger/ledger.ts';
import { LEDGER_FORMAT, ledgersOf, mayComplete } from './ledger/summary.ts';

/** Reading this many events again is quicker than saving a checkpoint. */
export const SAVE_AFTER_EVENTS = 2000;

interface Checkpoint {
  ledger: Ledger;
  /** The last event that it has. */
  last: { position: number; id: string };
  /** The position that it had when it was last put on the shelf. */
  saved: number;
}

interface Source {
  log: Pick<EventLog, 'read'>;
  shelf: Shelf;
}

/**
 * Keeps the shims' ledgers up to date, and a checkpoint of each beside the log, so that a check on any machine reads
 * only what is new. A checkpoint is only a cache: it is dropped if the log is another.
 */
export class Bookkeeper {
  readonly #source: Source;
  readonly #logger: Logger;
  readonly #checkpoints = new Map<string, Checkpoint>();
  readonly #inTurn = pLimit(1);
  #lastProblem: string | undefined;

  constructor(source: Source, logger: Logger) {
    this.#source = source;
    this.#logger = logger;
  }

  /** Gives `use` the ledger of all that the log holds now. It goes on changing afterwards, so `use` must not keep it. */
  withLedger<Result>(shim: string, use: (ledger: Ledger) => Result, signal?: AbortSignal): Promise<Result> {
    return this.#inTurn(async () => {
      await this.#update([shim], signal);
      return use((this.#checkpoints.get(shim) as Checkpoint).ledger);
    });
  }

  /** One reading of the log serves them all. */
  update(shims: readonly string[], signal?: AbortSignal): Promise<void> {
    return this.#inTurn(() => this.#update(shims, signal));
  }

  async #update(shims: readonly string[], signal?: AbortSignal): Promise<void> {
    const checkpoints = this.#checkpoints;
    for (const shim of shims) if (!checkpoints.has(shim)) await this.#load(shim);
    const current = await this.#readOn(
      shims.flatMap((shim) => checkpoints.get(shim) ?? []),
      signal,
    );
    const others = shims.filter((shim) => !current.has(shim));
    if (others.length > 0) await this.#readAll(others, signal);
    for (const shim of shims) await this.#save(checkpoints.get(shim) as Checkpoint);
  }

  async #readAll(shims: string[], signal?: AbortSignal): Promise<void> {
    const { log } = this.#source;
    let last = { position: 0, id: '' };
    async function* events(): AsyncIterable<LogEvent> {
      for await (const { position, event } of log.read({ repeats: true })) {
        signal?.throwIfAborted();
        last = { position, id: event.id };
        yield event;
      }
    }
    for (const ledger of await ledgersOf(shims, events)) this.#checkpoints.set(ledger.shim, { ledger, last, saved: 0 });
  }

  /** Gives the shims whose checkpoints are now current. */
  async #readOn(checkpoints: Checkpoint[], signal?: AbortSignal): Promise<Set<string>> {
    const [waiting, following] = [new Set(checkpoints.filter(({ last }) => last.position > 0)), new Set<Checkpoint>()];
    if (waiting.size === 0) return new Set();
    const after = Math.min(...[...waiting].map(({ last }) => last.position)) - 1;
    for await (const entry of this.#source.log.read({ after, repeats: true })) {
      signal?.throwIfAborted();
      for (const checkpoint of following) if (!this.#advance(checkpoint, entry)) following.delete(checkpoint);
      for (const checkpoint of waiting) {
        const { position, id } = checkpoint.last;
        if (entry.position < position) continue;
        waiting.delete(checkpoint);
        // Otherwise the log no longer has the checkpoint's last event where it was.
        if (entry.position === position && entry.event.id === id) following.add(checkpoint);
      }
      if (waiting.size + following.size === 0) break;
    }
    return new Set([...following].map(({ ledger }) => ledger.shim));
  }

  /** False if the log must be read again. */
  #advance(checkpoint: Checkpoint, { position, event }: Entry): boolean {
    const { ledger } = checkpoint;
    if (mayComplete(event, ledger)) return false;
    try {
      observe(ledger, event);
    } catch (error) {
      // The ledger now counts the event as seen, and lacks what it says.
      this.#checkpoints.delete(ledger.shim);
      throw error;
    }
    checkpoint.last = { position, id: event.id };
    return true;
  }

  /** One that is cut short, or from a newer version of Node, is no checkpoint. */
  #load(shim: string): Promise<void> {
    return this.#attempt(async () => {
      const data = await this.#source.shelf.get(checkpointName(shim));
      if (data) this.#checkpoints.set(shim, deserialize(data));
    });
  }

  async #save(checkpoint: Checkpoint): Promise<void> {
    if (checkpoint.last.position - checkpoint.saved < SAVE_AFTER_EVENTS) return;
    checkpoint.saved = checkpoint.last.position;
    await this.#attempt(() => this.#source.shelf.put(checkpointName(checkpoint.ledger.shim), serialize(checkpoint)));
  }

  async #attempt(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const problem = messageOf(error);
      if (problem !== this.#lastProblem) this.#logger.warn({ problem }, 'Without its checkpoint, a check is slower.');
      this.#lastProblem = problem;
    }
  }
}

export function checkpointName(shim: string): string {
  return `${digestOf(shim)}.${LEDGER_FORMAT}`;
}
