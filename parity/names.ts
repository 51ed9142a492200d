import { byText } from '../core/names.ts';
import type { EventOf } from '../streams/events.ts';
import type { Tool } from '../unified-server/mcp/tool-source.ts';
import { CallCheck, type Problem } from './call-check.ts';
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
  /** Calls that we would refuse. Any of them blocks. */
  breaking: number;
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
    if (!problem || this.#isMistake(call, problem)) return;
    row.breaking++;
    note(row.problems, problem.message);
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
      breaking: 0,
      problems: [],
    };
    this.#rows.set(tool, row);
    return row;
  }
}

function note(list: string[], name: string): void {
  if (list.length < MAX_LISTED && !list.includes(name)) list.push(name);
}
