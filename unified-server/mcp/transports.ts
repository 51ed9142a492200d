import { StreamableHttp } from './streamable-http.ts';
import type { ToolSource } from './tool-source.ts';

const SWEEP_MS = 1000;

/** The transport of each endpoint, from its first request until it is no longer served and its calls have ended. */
export class Transports {
  readonly #endpoints: ReadonlyMap<string, ToolSource>;
  readonly #bySource = new Map<ToolSource, StreamableHttp>();
  readonly #sweeper = setInterval(() => this.#sweep(), SWEEP_MS).unref();
  #hungUp = false;

  /** `endpoints` may change at any time. */
  constructor(endpoints: ReadonlyMap<string, ToolSource>) {
    this.#endpoints = endpoints;
  }

  of(source: ToolSource): StreamableHttp {
    const transport = this.#bySource.get(source) ?? new StreamableHttp(source);
    this.#bySource.set(source, transport);
    if (this.#hungUp) transport.hangUp();
    return transport;
  }

  hangUp(): void {
    this.#hungUp = true;
    for (const transport of this.#bySource.values()) transport.hangUp();
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    await Promise.all([...this.#bySource.values()].map((transport) => transport.close()));
  }

  #sweep(): void {
    const served = new Set(this.#endpoints.values());
    for (const [source, transport] of this.#bySource) {
      if (served.has(source)) continue;
      transport.hangUp();
      if (!transport.isIdle) continue;
      this.#bySource.delete(source);
      void transport.close();
    }
  }
}
