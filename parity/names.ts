import { byText } from '../core/names.ts';
import type { EventOf } from '../streams/events.ts';
import type { Tool } from '../unified-server/mcp/tool-source.ts';
import { CallCheck, type Problem } from './call-check.ts';
import { type ArgumentChange, changesBetween } from './schema-changes.ts';
import { legacyAnswered } from './usage.ts';

/** Callers choose the names, so what is listed of them is bounded. Every call is still judged. */
const MAX_LISTED = 100;

export interface NameRow {
  tool: string;
  calls: number;
  callers: string[];
  /** The arguments that callers passed. */
  arguments: string[];
  /** Null where legacy could not be asked. */
  legacy: boolean | null;
  offered: boolean;
  /** A caller's list names it. */
  listed: boolean;
  /** Calls that we would refuse. */
  breaking: number;
  /** How our input schema differs from legacy's. */
  changes: ArgumentChange[];
  /** Why callers would break. Any of them blocks. */
  problems: string[];
}

/** What callers used, against what legacy offers and what we offer. Feed it the calls that pass `isUseOf`. */
export class NameDiff {
  readonly #offered: CallCheck;
  readonly #legacy: CallCheck | undefined;
  readonly #rows = new Map<string, NameRow>();

  constructor(offered: readonly Tool[], legacy?: readonly Tool[]) {
    this.#offered = new CallCheck(offered);
    this.#legacy = legacy && new CallCheck(legacy);
    for (const { name } of [...offered, ...(legacy ?? [])]) this.#rowOf(name);
  }

  add(call: EventOf<'call'>): void {
    const row = this.#rowOf(call.tool);
    row.calls++;
    note(row.callers, call.caller ?? '');
    for (const name of Object.keys(call.arguments)) note(row.arguments, name);
    const problem = this.#offered.problemOf(call);
    // A schema that takes any argument would let through one that we then ignore.
    const ignored = row.changes.find(
      ({ kind, argument }) => kind === 'missing' && Object.hasOwn(call.arguments, argument),
    );
    const found: Problem | undefined = problem ?? (ignored && { code: 'invalid_arguments', message: ignored.message });
    if (!found || this.#isMistake(call, found)) return;
    row.breaking++;
    note(row.problems, found.message);
  }

  /** A list does not say which arguments its caller passes, so only what every call must run into blocks. */
  addListed(tool: string): void {
    const row = this.#rowOf(tool);
    row.listed = true;
    if (!row.offered) note(row.problems, 'no such tool');
    for (const { unavoidable, message } of row.changes) if (unavoidable) note(row.problems, message);
  }

  rows(): NameRow[] {
    return [...this.#rows.values()].sort((one, other) => byText(one.tool, other.tool));
  }

  /** A call that works on neither side, such as a misspelt name, loses nothing by the move. */
  #isMistake(call: EventOf<'call'>, problem: Problem): boolean {
    if (call.outcome === 'ok') return false;
    if (this.#legacy && !call.method) {
      if (!this.#legacy.tools.has(call.tool)) return true;
      if (problem.code === 'unknown_tool') return false;
    }
    return legacyAnswered(call) === false;
  }

  #rowOf(tool: string): NameRow {
    const row = this.#rows.get(tool) ?? {
      tool,
      calls: 0,
      callers: [],
      arguments: [],
      legacy: this.#legacy?.tools.has(tool) ?? null,
      offered: this.#offered.tools.has(tool),
      listed: false,
      breaking: 0,
      changes: changesBetween(this.#legacy?.tools.get(tool), this.#offered.tools.get(tool)),
      problems: [],
    };
    this.#rows.set(tool, row);
    return row;
  }
}

function note(list: string[], name: string): void {
  if (list.length < MAX_LISTED && !list.includes(name)) list.push(name);
}
