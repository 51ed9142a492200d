import { once } from 'node:events';
import type { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { cancelled } from '../core/errors.ts';
import { canonicalJson, parseJson } from '../core/json.ts';
import { startThread } from '../core/thread.ts';
import { type Hearing, type Ruling, rulingOn } from '../parity/ruling.ts';
import type { Answer } from '../unified-server/mcp/tool-source.ts';
import type { LegacyConfig } from './config.ts';
import { type OwnPresets, presetOf } from './presets/index.ts';
import type { Preset } from './presets/preset.ts';

/** Judging this much text takes a few milliseconds, and most shims never need to start a thread. */
const MAX_INLINE_LENGTH = 8 * 1024;

export type Dialect = Pick<LegacyConfig, 'preset' | 'mapping'>;

/** A copy between threads would lose the class of an exact number, and JSON would lose a Map. */
export interface Posted {
  hearing: string;
  columnTypes: Answer['columnTypes'];
}

/** Judges a shim's large answers on a thread of their own, so that no caller waits for it. */
export class Judge {
  readonly #start: () => Worker;
  readonly #preset: Preset;
  readonly #inTurn = pLimit(1);
  readonly #closing = new AbortController();
  #thread: Worker | undefined;

  constructor(shim: string, { preset, mapping }: Dialect, own: OwnPresets = new Map()) {
    this.#preset = presetOf(shim, { preset, mapping }, own);
    const file = own.get(preset)?.file;
    this.#start = () => startThread('judge-thread', import.meta.url, { shim, dialect: { preset, mapping }, file });
  }

  async rule(hearing: Hearing): Promise<Ruling | undefined> {
    const { found } = hearing;
    const answers = [found.legacy?.answer, found.candidate?.answer, 'verdict' in found ? undefined : found.legacyAgain];
    if (answers.every((answer) => !answer || lengthOf(answer.result) <= MAX_INLINE_LENGTH))
      return rulingOn(hearing, this.#preset);
    return this.#inTurn(() => this.#onThread(hearing));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#thread?.terminate();
  }

  async #onThread(hearing: Hearing): Promise<Ruling | undefined> {
    const { signal } = this.#closing;
    if (signal.aborted) throw cancelled();
    // A thread that fails, even for lack of memory, costs one comparison.
    this.#thread ??= this.#start().on('error', () => {
      this.#thread = undefined;
    });
    const columnTypes = hearing.found.candidate?.answer.columnTypes;
    this.#thread.postMessage({ hearing: canonicalJson(hearing), columnTypes } satisfies Posted);
    const [ruling] = await once(this.#thread, 'message', { signal });
    return (parseJson(ruling) as Ruling | null) ?? undefined;
  }
}

/** About the length of a value as JSON. It never reads through a string, so a long text costs nothing. */
export function lengthOf(value: unknown): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || value === null) return 8;
  return Object.entries(value).reduce((sum, [key, member]) => sum + key.length + lengthOf(member), 2);
}
