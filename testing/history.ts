import { checklistOf } from '../decommission/checklist.ts';
import { ledgerOf } from '../decommission/ledger/summary.ts';
import { viewOf } from '../decommission/ledger/view.ts';
import { criteriaSchema } from '../decommission/settings.ts';
import { defaultPreset } from '../legacy-shims/presets/default.ts';
import { CallCheck } from '../parity/call-check.ts';
import { fixedAtStart } from '../parity/configuration.ts';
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
  waivers: Record<string, number> = {};
  #writer = 0;
  #seq = 0;
  #transport: string | undefined;
  #running = '';

  get stamp() {
    return { shim: 'old', build: this.build, configuration: this.configuration };
  }

  add(body: object): this {
    const [writer, seq] = [`w${this.#writer}`, ++this.#seq];
    const event = {
      v: 1,
      id: `${writer}-${seq}`,
      at: new Date(this.now).toISOString(),
      writer,
      seq,
      store: 'here',
      position: this.events.length + 1,
      ...body,
    };
    eventSchema.parse(event);
    this.events.push(event);
    return this;
  }

  start(transport = 'http'): this {
    this.#writer++;
    this.#seq = 0;
    this.#transport = transport;
    this.#running = fixedAtStart(this.stamp);
    return this.#beat('start');
  }

  stop(): this {
    this.#beat('stop');
    this.#transport = undefined;
    return this;
  }

  /** Lets time pass, with heartbeats if a server runs. */
  wait(length: number, heartbeats = this.#transport !== undefined): this {
    for (const end = this.now + length; this.now < end;) {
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
      plants: verdict === 'match' ? { planted: 3, survived: [] } : undefined,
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

  route(from: string, to: string): this {
    return this.add({ type: 'mode', shim: 'old', from, to });
  }

  attest(item: string, more: object = {}): this {
    return this.add({ type: 'attestation', shim: 'old', operator: 'first', item, ...more });
  }

  async approve(...operators: string[]): Promise<this> {
    const { evidence } = await this.checklist();
    for (const operator of operators) this.add({ type: 'approval', shim: 'old', operator, evidence });
    return this;
  }

  get subject() {
    const { stamp, targets, waivers } = this;
    return {
      stamp,
      target: 'shop/prod',
      targets,
      waivers,
      offered,
      builtInNames: new Set(['query']),
      dialect: {},
      format: defaultPreset,
    };
  }

  async case(events = this.events) {
    const { subject, now } = this;
    return {
      ledger: viewOf(await ledgerOf('old', () => events), subject),
      subject,
      settings: criteriaSchema.parse(this.settings),
      now,
    };
  }

  async checklist(events = this.events) {
    return checklistOf(await this.case(events));
  }

  /** The ids of the criteria that do not pass. */
  async blocking(events = this.events): Promise<string[]> {
    return (await this.checklist(events)).criteria.filter(({ status }) => status !== 'pass').map(({ id }) => id);
  }

  /** One criterion, as `status: detail`. */
  async judge(id: string): Promise<string> {
    const { status, detail } = (await this.checklist()).criteria.find((criterion) => criterion.id === id)!;
    return `${status}: ${detail}`;
  }

  #beat(phase: string): this {
    return this.add({
      type: 'heartbeat',
      phase,
      watching: ['old'],
      transport: this.#transport,
      running: { old: this.#running },
    });
  }
}

/** A whole migration up to the approvals, on a quiet period of an hour and samples of ten. */
export function migrated(): History {
  const history = new History();
  history.settings = { quiet: { period: '1h' }, parity: { sqlCalls: 10 }, health: { calls: 10 } };
  history
    .start()
    .route('legacy', 'shadow')
    .shadow(10)
    .isolation()
    .route('shadow', 'unified')
    .route('unified', 'legacy');
  history.call('query', { sql: 'select 1' }, { mode: 'legacy' }).route('legacy', 'unified').attest('bypass');
  return history.wait(HOUR);
}
