import type { Logger } from '../core/logger.ts';
import type { Bench } from '../parity/bench.ts';
import type { Run } from '../parity/trial.ts';
import { legacyAnswered } from '../parity/usage.ts';
import type { EventLog } from '../streams/event-log.ts';
import type { ToolCall } from '../unified-server/mcp/tool-source.ts';
import { lengthOf } from './judge.ts';
import { ShadowQueue } from './shadow-queue.ts';

export interface ShadowOptions {
  shim: string;
  openBench(): Promise<Bench>;
  log: EventLog;
  logger: Logger;
}

/** Compares what legacy told a caller with what we would have, and records the verdict. */
export class Shadow {
  readonly #openBench: ShadowOptions['openBench'];
  readonly #queue: ShadowQueue;
  #bench: Promise<Bench> | undefined;

  constructor({ shim, openBench, log, logger }: ShadowOptions) {
    this.#openBench = openBench;
    this.#queue = new ShadowQueue({
      onDropped: (count) => log.append({ type: 'uncompared', shim, count }),
      onError: (error) => logger.error({ err: error, shim }, 'A comparison failed'),
    });
  }

  follow(call: ToolCall, legacy: Run): void {
    this.#queue.offer(lengthOf([call, legacy.answer.result]), async (signal) => {
      this.#bench ??= this.#openBench();
      const answered = legacyAnswered({ ...legacy.answer, side: 'legacy' });
      await (await this.#bench).try({ call, legacy, answered }, 'shadow', signal);
    });
  }

  close(): Promise<void> {
    return this.#queue.close();
  }
}
