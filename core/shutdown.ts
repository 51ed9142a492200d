import { setTimeout as sleep } from 'node:timers/promises';

/** Each resource registers its own clean-up, and they are undone in reverse. */
export class Shutdown {
  readonly #steps: (() => unknown)[] = [];
  #running: Promise<void> | undefined;

  defer(step: () => unknown): void {
    this.#steps.push(step);
  }

  /** Registers `resource.close()`, and hands the resource back. */
  own<Resource extends { close(): unknown }>(resource: Resource): Resource {
    this.defer(() => resource.close());
    return resource;
  }

  /** Runs every step once, even if some fail, and then throws what failed. */
  close(): Promise<void> {
    this.#running ??= this.#undo();
    return this.#running;
  }

  async #undo(): Promise<void> {
    const failures: unknown[] = [];
    for (let step = this.#steps.pop(); step; step = this.#steps.pop()) {
      try {
        await step();
      } catch (failure) {
        failures.push(failure);
      }
    }
    if (failures.length > 0) throw failures.length === 1 ? failures[0] : new AggregateError(failures);
  }
}

/** Gives work that is under way at most `limitMs` to finish. */
export async function drained(isDone: () => boolean, limitMs: number): Promise<void> {
  for (const deadline = performance.now() + limitMs; !isDone() && performance.now() < deadline;) await sleep(10);
}
