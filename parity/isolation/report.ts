import type { BodyOf } from '../../streams/events.ts';
import type { ToolCall } from '../../unified-server/mcp/tool-source.ts';
import type { Call } from './calls.ts';
import type { Finding, Violation } from './judge.ts';
import type { Probe } from './probes.ts';
import { areTwins, type Survey, sharedSchemas, tellsApart } from './survey.ts';

type Evidence = Omit<BodyOf<'isolation'>, 'type'>;
type Pair = Evidence['pairs'][number];

export interface ShownCall extends ToolCall {
  kind: Call['kind'];
  /** The `product/instance` that is called or, for `ungranted` and `unlisted`, that the token lacks. */
  target: string;
}

export interface Failure extends Violation {
  /** The shrunk sequence. Its steps run in turn, and the calls of one step at once. */
  sequence: ShownCall[][];
  /** The call that got the wrong answer. */
  call: ShownCall;
}

/** What a run found. It holds no value from any answer. */
export interface IsolationReport extends Evidence {
  runs: number;
  failure?: Failure;
  /** What else keeps the run from holding. */
  problems: string[];
  /** Worth knowing, and no obstacle. */
  notes: string[];
}

export function shown({ kind, target, tool, arguments: given }: Call): ShownCall {
  return { kind, target, tool, arguments: given };
}

/** Adds up findings, and says what they prove about each ordered pair. */
export class Tally {
  readonly #right = new Map<string, Map<Probe, number>>();
  readonly #doubts = new Map<string, Set<string>>();
  readonly #lastVoid = new Map<string, string>();
  readonly #lost = new Set<string>();
  /** A grant check that went untested for one target was not tested for the others either. */
  #doubtsAll = false;

  add(call: Call, finding: Finding): void {
    if (finding.is === 'doubt') this.doubt(call.target, finding);
    if (finding.is === 'doubt' && call.kind === 'ungranted') this.#doubtsAll = true;
    if (call.kind !== 'probe') return;
    if (finding.is === 'void') this.#lastVoid.set(call.target, finding.reason);
    if (finding.is !== 'right') return;
    const counts = this.#right.get(call.target) ?? new Map<Probe, number>();
    this.#right.set(call.target, counts.set(call.probe, (counts.get(call.probe) ?? 0) + 1));
  }

  doubt(target: string, { reason, lost }: { reason: string; lost?: true }): void {
    this.#doubts.set(target, (this.#doubts.get(target) ?? new Set<string>()).add(reason));
    if (lost) this.#lost.add(target);
  }

  isLost(target: string): boolean {
    return this.#lost.has(target);
  }

  conclude(
    names: readonly string[],
    surveys: readonly Survey[],
    failure: Failure | undefined,
  ): Pick<IsolationReport, 'held' | 'pairs' | 'problems' | 'notes'> {
    for (const { name } of failure ? [] : surveys) {
      if (this.#right.has(name) || this.#doubts.has(name)) continue;
      this.doubt(name, { reason: `no probe was confirmed: ${this.#lastVoid.get(name) ?? 'none could be sent'}` });
    }
    const problems = [...this.#doubts].flatMap(([name, reasons]) => [...reasons].map((one) => `${name}: ${one}.`));
    const notes: string[] = [];
    const pairs: Pair[] = [];
    const byName = new Map(surveys.map((survey) => [survey.name, survey]));

    for (const from of names) {
      for (const to of names.filter((name) => name !== from)) {
        const [one, other] = [byName.get(from), byName.get(to)];
        const probes = one && other ? this.#probesBetween(one, other) : 0;
        const twins = one && other && areTwins(one, other);
        const shared = one && other && from < to ? sharedSchemas(one, other).join(', ') : '';
        if (shared && twins) problems.push(`${from} and ${to} are configured with one database and schema: ${shared}.`);
        else if (shared) notes.push(`${from} and ${to} are in one database, and both reach: ${shared}.`);

        // A run stops at its first failure, so it proves nothing about the pairs that did not fail.
        const trusted = !failure && !this.#doubtsAll && !this.#doubts.has(from) && !this.#doubts.has(to);
        if (trusted && !twins && probes === 0) problems.push(`No probe told ${from} from ${to}.`);
        const failed = twins || (failure && breaks(failure, from, to));
        pairs.push({ from, to, status: failed ? 'failed' : trusted && probes > 0 ? 'held' : 'unknown', probes });
      }
    }
    return { held: !failure && problems.length === 0, pairs, problems, notes };
  }

  #probesBetween(asked: Survey, other: Survey): number {
    const counts = [...(this.#right.get(asked.name) ?? [])];
    return counts.reduce((sum, [probe, count]) => sum + (tellsApart(probe, asked, other) ? count : 0), 0);
  }
}

function breaks({ call, answeredBy }: Failure, from: string, to: string): boolean {
  if (call.kind === 'ungranted' || call.kind === 'unlisted') return to === call.target;
  return from === call.target && (answeredBy ?? to) === to;
}
