import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { digestOf } from '../core/digest.ts';
import type { EventLog } from '../streams/event-log.ts';
import { emptyLedger, type Ledger, observe } from './ledger/ledger.ts';
import type { Subject } from './subject.ts';

/** Reading this many events again is quicker than saving a checkpoint. */
const SAVE_AFTER_EVENTS = 2000;

interface Checkpoint {
  /** Of the build and configuration that it was added up for. */
  key: string;
  /** The last event that it has. */
  last?: { position: number; id: string };
  ledger: Ledger;
}

/**
 * Keeps one shim's ledger up to date, and a checkpoint of it on disk, so that a check reads only what is new.
 * The checkpoint is only a cache: it is dropped with any change of build or configuration, or if the log is another.
 */
export class Bookkeeper {
  readonly #log: Pick<EventLog, 'read'>;
  readonly #folder: string;
  #checkpoint: Checkpoint | undefined;
  #unsaved = 0;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(log: Pick<EventLog, 'read'>, dataDir: string) {
    this.#log = log;
    this.#folder = join(dataDir, 'ledgers');
  }

  /** Gives `use` the ledger of all that the log holds now. It goes on changing afterwards, so `use` must not keep it. */
  withLedger<Result>(subject: Subject, use: (ledger: Ledger) => Result, signal?: AbortSignal): Promise<Result> {
    const result = this.#turn.then(async () => use(await this.#update(subject, signal)));
    this.#turn = result.catch(() => {});
    return result;
  }

  async #update(subject: Subject, signal?: AbortSignal): Promise<Ledger> {
    const key = digestOf([subject.stamp, subject.target, subject.targets, [...subject.offered.tools.values()]]);
    const file = join(this.#folder, digestOf(subject.stamp.shim));
    if (this.#checkpoint?.key !== key) this.#checkpoint = await load(file);
    if (this.#checkpoint?.key !== key || !(await this.#readOn(this.#checkpoint, subject, signal))) {
      this.#checkpoint = { key, ledger: emptyLedger() };
      await this.#readOn(this.#checkpoint, subject, signal);
    }
    if (this.#unsaved >= SAVE_AFTER_EVENTS) await this.#save(file);
    return this.#checkpoint.ledger;
  }

  /** False if the log no longer has the checkpoint's last event where it was. */
  async #readOn(checkpoint: Checkpoint, subject: Subject, signal?: AbortSignal): Promise<boolean> {
    let expected = checkpoint.last;
    for await (const { position, event } of this.#log.read({ after: (expected?.position ?? 1) - 1, repeats: true })) {
      if (expected && (expected.position !== position || expected.id !== event.id)) return false;
      signal?.throwIfAborted();
      if (!expected) this.#unsaved++;
      expected = undefined;
      observe(checkpoint.ledger, event, subject);
      checkpoint.last = { position, id: event.id };
    }
    return expected === undefined;
  }

  async #save(file: string): Promise<void> {
    this.#unsaved = 0;
    const draft = `${file}.${randomUUID()}`;
    await mkdir(this.#folder, { recursive: true });
    await writeFile(draft, serialize(this.#checkpoint));
    await rename(draft, file);
  }
}

/** A file that is missing, cut short or from another version of Node is no checkpoint. */
function load(file: string): Promise<Checkpoint | undefined> {
  return readFile(file)
    .then(deserialize)
    .catch(() => undefined);
}
