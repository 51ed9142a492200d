import { checklistOf, ledgerOf } from '../decommission/checklist.ts';
import { criteriaSchema } from '../decommission/settings.ts';
import { defaultPreset } from '../legacy-shims/presets/default.ts';
import { CallCheck } from '../parity/call-check.ts';
import { callDigest, shapeOf } from '../parity/shape.ts';
import { eventSchema } from '../streams/events.ts';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const tool = (name: string, properties: object, readOnlyHint = true): any => ({
  name,
  inputSchema: { type: 'object', properties, additionalProperties: false },
  annotations: { readOnlyHint },
});
const offered = new CallCheck([
  tool('query', { sql: { type: 'string' } }),
  tool('describe_table', { table: { type: 'string' } }),
  tool('vacuum_table', {}, false),
]);

/** A log written by hand on a clock that the test moves, for the shim `old` of `shop/prod`. */
export class History {
  readonly events: any[] = [];
  now = Date.parse('2027-01-01T00:00:00Z');
  build = 'build-1';
  configuration = 'configuration-1';
  targets: Record<string, string> = { 'shop/prod': 's', 'outlet/prod': 'o' };
  settings: object = {};
  #writer = 0;
  #seq = 0;
  #transport: string | undefined;

  get stamp() {
    return { shim: 'old', build: this.build, configuration: this.configuration };
  }

  add(body: object): this {
    const [writer, seq] = [`w${this.#writer}`, ++this.#seq];
    const event = { v: 1, id: `${writer}-${seq}`, at: new Date(this.now).toISOString(), writer, seq, ...body };
    eventSchema.parse(event);
    this.events.push(event);
    return this;
  }

  start(transport = 'http'): this {
    this.#writer++;
    this.#seq = 0;
    this.#transport = transport;
    return this.#beat('start');
  }

  stop(): this {
    this.#beat('stop');
    this.#transport = undefined;
    return this;
  }

  /** Lets time pass, with heartbeats if a server runs. */
  wait(length: number, heartbeats = this.#transport !== undefined): this {
    for (const end = this.now + length; this.now < end; ) {
      this.now = Math.min(end, this.now + 2 * MINUTE);
      if (heartbeats) this.#beat('alive');
    }
    return this;
  }

  call(tool: string, args: object, more: object = {}): this {
    const asked = {
      caller: 'legacy/old',
      client: 'nightly-report',
      endpoint: 'legacy/old',
      product: 'shop',
      instance: 'prod',
    };
    return this.add({
      type: 'call',
      ...asked,
      tool,
      arguments: args,
      outcome: 'ok',
      ms: 1,
      digest: '',
      mode: 'shadow',
      side: 'legacy',
      ...more,
    });
  }

  verdict(tool: string, args: Record<string, unknown>, verdict = 'match', more: object = {}): this {
    const call = { tool, arguments: args };
    const side = { ms: 1, failed: false };
    const judged = {
      call: callDigest(call),
      shape: shapeOf(call, defaultPreset),
      verdict,
      evidence: verdict === 'match',
    };
    return this.add({
      type: 'verdict',
      ...this.stamp,
      source: 'shadow',
      tool,
      ...judged,
      legacy: side,
      candidate: side,
      ...more,
    });
  }

  /** Distinct calls of `query`, each shadowed. */
  shadow(count: number, first = 0, verdict = 'match'): this {
    for (let id = first; id < first + count; id++) {
      this.call('query', { sql: `select ${id}` }).verdict('query', { sql: `select ${id}` }, verdict);
    }
    return this;
  }

  isolation(status = 'held'): this {
    const names = Object.keys(this.targets);
    const pairs = names.flatMap((from) =>
      names.filter((to) => to !== from).map((to) => ({ from, to, status, probes: 5 })),
    );
    return this.add({
      type: 'isolation',
      build: this.build,
      targets: this.targets,
      seed: 7,
      calls: 9,
      held: status === 'held',
      pairs,
    });
  }

  async checklist(events = this.events) {
    const { stamp, targets, now } = this;
    const subject = {
      stamp,
      target: 'shop/prod',
      targets,
      offered,
      builtInNames: new Set(['query']),
      format: defaultPreset,
    };
    return checklistOf({
      ledger: await ledgerOf(events, subject),
      subject,
      settings: criteriaSchema.parse(this.settings),
      now,
    });
  }

  /** One criterion, as `status: detail`. */
  async judge(id: string): Promise<string> {
    const { status, detail } = (await this.checklist()).criteria.find((criterion) => criterion.id === id)!;
    return `${status}: ${detail}`;
  }

  #beat(phase: string): this {
    return this.add({ type: 'heartbeat', phase, watching: ['old'], transport: this.#transport });
  }
}
