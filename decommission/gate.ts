import type { Clock } from '../core/clock.ts';
import { digestOf } from '../core/digest.ts';
import { CutoverError } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import type { Routes, Setting } from '../legacy-shims/routes.ts';
import type { EventLog } from '../streams/event-log.ts';
import { modes } from '../streams/events.ts';
import { isGranted, type Principal } from '../unified-server/access/principal.ts';
import type { Bookkeeper } from './bookkeeper.ts';
import { beforeRouting, type Checklist, checklistOf, type Judged } from './checklist.ts';
import type { Case } from './criteria/criterion.ts';
import { type Dossier, dossierOf } from './dossier.ts';
import { lostEvents } from './ledger/continuity.ts';
import { viewOf } from './ledger/view.ts';
import type { Settings } from './settings.ts';
import type { Subject } from './subject.ts';

export interface GateOptions {
  /** Asked each time, since waivers change while a server runs. */
  subject(): Promise<Subject>;
  settings: Settings;
  bookkeeper: Bookkeeper;
  log: EventLog;
  routes: Routes;
  /** Stores a dossier, and says where. */
  file(dossier: Dossier): Promise<string[]>;
  clock?: Clock;
}

/** A step that criteria stand in the way of. */
export class Blocked extends CutoverError {
  readonly blocking: Judged[];

  constructor(step: string, blocking: Judged[], hint: string) {
    super('not_ready', `${step} is blocked by: ${blocking.map(({ id }) => id).join(', ')}.`, hint);
    this.blocking = blocking;
  }
}

/** Every step toward retiring one legacy server, each allowed by the checklist and recorded in the log. */
export class Gate {
  readonly shim: string;
  readonly #options: GateOptions;

  constructor(shim: string, options: GateOptions) {
    this.shim = shim;
    this.#options = options;
  }

  /** Gives `use` all that the criteria see. The ledger goes on changing afterwards, so `use` must not keep it. */
  async review<Result>(use: (given: Case) => Result, signal?: AbortSignal): Promise<Result> {
    const { bookkeeper, settings, clock = Date.now } = this.#options;
    const subject = await this.#options.subject();
    return bookkeeper.withLedger(
      this.shim,
      (ledger) => use({ ledger: viewOf(ledger, subject), subject, settings, now: clock() }),
      signal,
    );
  }

  checklist(): Promise<Checklist> {
    return this.decide(checklistOf);
  }

  /** Moving back is never gated, and reads no log. `reason` overrides the gate, and is recorded. */
  async move(to: Setting, reason?: string, operator?: string): Promise<Setting> {
    const { routes } = this.#options;
    if (!sendsUsMore(routes.settingOf(this.shim), to)) return routes.move(this.shim, to, { operator });
    const gating = new Set(beforeRouting.map(({ id }) => id));
    const blocking = await this.checklist().then(
      ({ criteria }) => criteria.filter(({ id, status }) => gating.has(id) && status !== 'pass'),
      (error) => (reason === undefined ? Promise.reject(error) : undefined),
    );
    if (blocking?.length === 0) return routes.move(this.shim, to, { operator });
    if (reason !== undefined) {
      const forced = { reason, blocking: blocking?.map(({ id }) => id) ?? [...gating] };
      return routes.move(this.shim, to, { forced, operator });
    }
    throw new Blocked(
      `Routing ${this.shim} to ${to.mode}`,
      blocking ?? [],
      'To go on anyway, add --force --reason TEXT.',
    );
  }

  async attest(operator: Principal, item: string, note?: string): Promise<void> {
    const lost = await this.decide(({ ledger, subject, settings }) => {
      authorise(operator, subject);
      const tools = [...ledger.tools.keys()].map((tool) => `tool:${tool}`);
      const items = ['bypass', 'coverage', 'names', 'parity', ...settings.manual.keys(), ...tools];
      if (items.includes(item)) return item === 'coverage' ? lostEvents(ledger.continuity) : undefined;
      throw new CutoverError('not_found', `There is no item "${item}" to attest.`, `Choose one of: ${listed(items)}.`);
    });
    await this.#options.log.append({ type: 'attestation', shim: this.shim, operator: operator.name, item, note, lost });
  }

  /** `shown` is the digest of the evidence that the operator looked at, where that is known. */
  async approve(operator: Principal, shown?: string): Promise<Checklist> {
    authorise(operator, await this.#options.subject());
    const { evidence, criteria } = await this.checklist();
    const blocking = criteria.filter(({ id, status }) => id !== 'approval' && status !== 'pass');
    if (blocking.length > 0) throw new Blocked(`Approving ${this.shim}`, blocking, 'Approve once all else passes.');
    if (shown !== undefined && !evidence.startsWith(shown)) {
      throw new CutoverError('conflict', 'The evidence has changed since you looked at it.', 'Review it again.');
    }
    await this.#options.log.append({ type: 'approval', shim: this.shim, operator: operator.name, evidence });
    return this.checklist();
  }

  /** Nothing overrides this gate. Gives the dossier, and where it was stored. */
  async retire(operator?: Principal): Promise<{ dossier: Dossier; files: string[] }> {
    const { log, routes, file, subject } = this.#options;
    if (operator) authorise(operator, await subject());
    const dossier = await this.decide(dossierOf);
    const blocking = dossier.criteria.filter(({ status }) => status !== 'pass');
    if (blocking.length > 0) throw new Blocked(`Retiring ${this.shim}`, blocking, 'There is no override.');
    const files = await file(dossier);
    await log.append({ type: 'retirement', shim: this.shim, operator: operator?.name, dossier: digestOf(dossier) });
    await routes.move(this.shim, { mode: 'unified', retired: true }, { operator: operator?.name });
    return { dossier, files };
  }

  /** As `review`, but a heartbeat comes first: once it is read back, nothing before it can be missing unnoticed. */
  async decide<Result>(use: (given: Case) => Result): Promise<Result> {
    await this.#options.log.beat();
    return this.review(use);
  }
}

export function isOperatorOf(principal: Principal, target: string): boolean {
  const [product = '', instance = ''] = target.split('/');
  return principal.scopes.includes('operator') && isGranted(principal, product, instance);
}

function authorise(operator: Principal, { target }: Subject): void {
  if (isOperatorOf(operator, target)) return;
  const hint = `Use a token created with \`--scope operator --grant ${target}\`.`;
  throw new CutoverError('forbidden', `\`${operator.name}\` is not an operator of ${target}.`, hint);
}

/** Whether the unified server would answer a caller whom it does not answer now. */
function sendsUsMore(from: Setting, to: Setting): boolean {
  if (to.mode !== 'canary' && to.mode !== 'unified') return false;
  if (!from.canary || !to.canary) return modes.indexOf(to.mode) > modes.indexOf(from.mode);
  return (
    to.canary.percent > from.canary.percent ||
    to.canary.callers.some((caller) => !from.canary?.callers.includes(caller))
  );
}
