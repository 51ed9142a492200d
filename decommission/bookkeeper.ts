import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { digestOf } from '../core/digest.ts';
import type { EventLog } from '../streams/event-log.ts';
import type { LogEvent } from '../streams/events.ts';
import { lostEvents } from './ledger/continuity.ts';
import { type Ledger, observe } from './ledger/ledger.ts';
import { LEDGER_FORMAT, ledgerOf } from './ledger/summary.ts';

/** Reading this many events again is quicker than saving a checkpoint. */
const SAVE_AFTER_EVENTS = 2000;

interface Checkpoint {
  /** The last event that it has. */
  last?: { position: number; id: string };
  ledger: Ledger;
}

/**
 * Keeps one shim's ledger up to date, and a checkpoint of it on disk, so that a check reads only what is new.
 * The checkpoint is only a cache: it is dropped if the log is another.
 */
export class Bookkeeper {
  readonly #log: Pick<EventLog, 'read'>;
  readonly #shim: string;
  readonly #file: string;
  #checkpoint: Checkpoint | undefined;
  #unsaved = 0;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(log: Pick<EventLog, 'read'>, dataDir: string, shim: string) {
    this.#log = log;
    this.#shim = shim;
    this.#file = join(dataDir, 'ledgers', `${digestOf(shim)}.${LEDGER_FORMAT}`);
  }

  /** Gives `use` the ledger of all that the log holds now. It goes on changing afterwards, so `use` must not keep it. */
  withLedger<Result>(use: (ledger: Ledger) => Result, signal?: AbortSignal): Promise<Result> {
    const result = this.#turn.then(async () => use(await this.#update(signal)));
    this.#turn = result.catch(() => {});
    return result;
  }

  async #update(signal?: AbortSignal): Promise<Ledger> {
    this.#checkpoint ??= await load(this.#file);
    if (!this.#checkpoint?.last || !(await this.#readOn(this.#checkpoint, signal))) {
      this.#checkpoint = await this.#readAll(signal);
    }
    if (this.#unsaved >= SAVE_AFTER_EVENTS) await this.#save();
    return this.#checkpoint.ledger;
  }

  async #readAll(signal?: AbortSignal): Promise<Checkpoint> {
    const log = this.#log;
    let [last, count]: [Checkpoint['last'], number] = [undefined, 0];
    async function* events(): AsyncIterable<LogEvent> {
      for await (const { position, event } of log.read({ repeats: true })) {
        signal?.throwIfAborted();
        count++;
        last = { position, id: event.id };
        yield event;
      }
    }
    const ledger = await ledgerOf(this.#shim, events);
    this.#unsaved += count;
    return { ledger, last };
  }

  /** False if the log no longer has the checkpoint's last event where it was, or must be read again. */
  async #readOn(checkpoint: Checkpoint, signal?: AbortSignal): Promise<boolean> {
    let expected = checkpoint.last;
    for await (const { position, event } of this.#log.read({ after: (expected?.position ?? 1) - 1, repeats: true })) {
      if (expected && (expected.position !== position || expected.id !== event.id)) return false;
      signal?.throwIfAborted();
      // It fills the gap that is left by events which expired while they were being read.
      if (
        !expected &&
        event.type === 'summary' &&
        event.of === this.#shim &&
        lostEvents(checkpoint.ledger.continuity) > 0
      )
        return false;
      if (!expected) this.#unsaved++;
      expected = undefined;
      observe(checkpoint.ledger, event);
      checkpoint.last = { position, id: event.id };
    }
    return expected === undefined;
  }

  async #save(): Promise<void> {
    this.#unsaved = 0;
    const draft = `${this.#file}.${randomUUID()}`;
    await mkdir(dirname(this.#file), { recursive: true });
    await writeFile(draft, serialize(this.#checkpoint));
    await rename(draft, this.#file);
  }
}

/** A file that is missing, cut short or from another version of Node is no checkpoint. */
function load(file: string): Promise<Checkpoint | undefined> {
  return readFile(file)
    .then(deserialize)
    .catch(() => undefined);
}
