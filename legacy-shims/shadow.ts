import { stringifyJson } from '../core/json.ts';
import type { Logger } from '../core/logger.ts';
import type { Secrets } from '../core/secrets.ts';
import { type Run, runTrial, type Sides, verdictEvent } from '../parity/trial.ts';
import { legacyAnswered } from '../parity/usage.ts';
import type { EventLog } from '../streams/event-log.ts';
import type { Stamp } from '../streams/events.ts';
import type { ToolCall } from '../unified-server/mcp/tool-source.ts';
import type { Pairing } from './pairing.ts';
import { ShadowQueue } from './shadow-queue.ts';

export interface ShadowOptions {
  pairing: Pairing;
  stamp: Stamp;
  log: EventLog;
  secrets: Secrets;
  logger: Logger;
}

/** Compares what legacy told a caller with what we would have, and records the verdict. */
export class Shadow {
  readonly #options: ShadowOptions;
  readonly #queue: ShadowQueue;
  #sides: Promise<Sides> | undefined;

  constructor(options: ShadowOptions) {
    const { log, logger, stamp } = options;
    this.#options = options;
    this.#queue = new ShadowQueue({
      onDropped: (count) => log.append({ type: 'uncompared', shim: stamp.shim, count }),
      onError: (error) => logger.error({ err: error, shim: stamp.shim }, 'A comparison failed'),
    });
  }

  follow(call: ToolCall, legacy: Run): void {
    const { pairing, stamp, log, secrets } = this.#options;
    this.#queue.offer(Buffer.byteLength(stringifyJson([call, legacy.answer.result])), async (signal) => {
      this.#sides ??= pairing.sides();
      const answered = legacyAnswered({ ...legacy.answer, side: 'legacy' });
      const trial = await runTrial({ call, legacy, answered }, await this.#sides, signal);
      await log.append(verdictEvent(secrets.hideIn(call), trial, { stamp, source: 'shadow', format: pairing.preset }));
    });
  }

  close(): Promise<void> {
    return this.#queue.close();
  }
}
