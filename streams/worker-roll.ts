import { CutoverError } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import type { Stamp } from './events.ts';
import { differenceOf } from './job-queue.ts';

const ROUNDS_TO_WARN = 3;
/** Enough for a worker that fits to connect again, where one that does not was quicker. */
const ROUNDS_TO_FAIL = 10;

/** Who answers a dispatcher's roll calls. It counts rounds and not time, so an outage of NATS proves nothing. */
export class Roll {
  readonly #stamp: Stamp;
  readonly #logger: Logger;
  /** Those heard in this round, each with what sets it apart. */
  readonly #misfits = new Map<string, string>();
  #roundsAlone = 0;
  #roundsWithMisfits = 0;

  constructor(stamp: Stamp, logger: Logger) {
    this.#stamp = stamp;
    this.#logger = logger;
  }

  present(worker: string, stamp: Stamp): void {
    const difference = differenceOf(stamp, this.#stamp);
    if (difference) this.#misfits.set(worker, difference);
    else this.#roundsAlone = this.#roundsWithMisfits = 0;
  }

  /** Ends a round. Gives an error once it is clear that there are workers, and that none may judge. */
  review(): CutoverError | undefined {
    const { shim } = this.#stamp;
    const misfits = [...this.#misfits].map(([worker, difference]) => `${worker} has ${difference}`);
    this.#misfits.clear();
    if (++this.#roundsAlone === ROUNDS_TO_WARN)
      this.#logger.warn({}, `No worker takes these calls. Waiting for \`cutover parity worker ${shim}\`.`);
    if (misfits.length === 0 || ++this.#roundsWithMisfits < ROUNDS_TO_FAIL) return undefined;
    const message = `No worker may judge this replay: ${misfits.join('; ')}.`;
    return new CutoverError('conflict', message, 'Start one with the same build, configuration and waivers.');
  }
}
