import { Counter, Histogram, type Registry } from 'prom-client';
import { type EventLog, withAppend } from '../../streams/event-log.ts';
import type { BodyOf, EventBody } from '../../streams/events.ts';
import { pathOf } from '../../unified-server/mcp/paths.ts';

/** Stands for every name that a caller made up. */
export const UNKNOWN = '(unknown)';
/** A server may answer to any name at all. */
export const MAX_TOOLS = 1000;
/** Calls are counted this many at a time, and before a scrape. One at a time, each takes five times as long. */
const AT_ONCE = 256;
const BUCKETS = [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

/** Counts the events that this process appends, under a bounded number of labels. */
export class EventCounts {
  readonly #products: ReadonlyMap<string, unknown>;
  readonly #tools = new Set<string>();
  readonly #uncounted: [labels: Record<'endpoint' | 'tool' | 'product' | 'outcome', string>, seconds: number][] = [];
  readonly #calls: Counter;
  readonly #seconds: Histogram;
  readonly #verdicts: Counter;
  readonly #dropped: Counter;

  constructor(registry: Registry, products: ReadonlyMap<string, unknown>) {
    const registers = [registry];
    const collect = (): void => this.#countCalls();
    const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
      new Counter({ name, help, labelNames, registers, collect });
    this.#products = products;
    this.#calls = counter('cutover_calls_total', 'Calls that have ended.', 'endpoint', 'tool', 'product', 'outcome');
    this.#verdicts = counter('cutover_shadow_verdicts_total', 'Comparisons of shadowed calls.', 'shim', 'verdict');
    this.#dropped = counter('cutover_shadow_dropped_calls_total', 'Shadowed calls that were not compared.', 'shim');
    this.#seconds = new Histogram({
      name: 'cutover_call_duration_seconds',
      help: 'How long calls ran, without their transport and their commit to the log.',
      labelNames: ['endpoint', 'tool'],
      buckets: BUCKETS,
      registers,
      collect,
    });
  }

  /** The same log, with all that is appended through it counted. */
  wrap(log: EventLog): EventLog {
    return withAppend(log, (body) => {
      this.count(body);
      return log.append(body);
    });
  }

  count(event: EventBody): void {
    if (event.type === 'call') {
      const endpoint = pathOf(event.endpoint);
      const tool = this.#toolOf(event);
      const product = event.product === null ? '' : this.#products.has(event.product) ? event.product : UNKNOWN;
      const labels = { endpoint, tool, product, outcome: event.outcome };
      if (this.#uncounted.push([labels, event.ms / 1000]) >= AT_ONCE) this.#countCalls();
    } else if (event.type === 'verdict' && event.source === 'shadow') {
      this.#verdicts.inc({ shim: event.shim, verdict: event.verdict });
    } else if (event.type === 'uncompared') this.#dropped.inc({ shim: event.shim }, event.count);
  }

  #countCalls(): void {
    for (const [labels, seconds] of this.#uncounted.splice(0)) {
      this.#calls.inc(labels);
      this.#seconds.observe({ endpoint: labels.endpoint, tool: labels.tool }, seconds);
    }
  }

  /** A name is real once an endpoint has found a server for it, or a call to it has succeeded. */
  #toolOf({ tool, server, outcome }: BodyOf<'call'>): string {
    if (this.#tools.has(tool)) return tool;
    if ((server === undefined && outcome !== 'ok') || this.#tools.size >= MAX_TOOLS) return UNKNOWN;
    this.#tools.add(tool);
    return tool;
  }
}
