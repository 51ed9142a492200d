import pg from 'pg';
import type { Tool, ToolCall } from '../../unified-server/mcp/tool-source.ts';
import type { Probe } from './probes.ts';
import { nameOf, type Place, type Target } from './subject.ts';
import { inOneDatabase, type Survey } from './survey.ts';
import { argumentsFor, targetSlots } from './tool-arguments.ts';

/** A grant check is missing from a tool for all targets alike, so each tool is tried on only this many. */
const TARGETS_PER_TOOL = 4;
const NEIGHBOURS = 8;
/** A limit up to this long is run into. Past it, a run would keep users' connections busy, so the client gives up. */
const LONGEST_WAIT_MS = 2000;

/** One call of a run, with what must be true of its answer. */
export type Call = ToolCall & { target: string } & (
    | { kind: 'probe'; probe: Probe; survey: Survey }
    | { kind: 'error' | 'timeout' | 'cancel'; abortAfterMs?: number }
    /** Made with a token that has every grant but `target`. */
    | { kind: 'ungranted' }
    /** The same token, and a tool that takes no product: it must not mention `hidden`. */
    | { kind: 'unlisted'; hidden: Place }
    | { kind: 'neighbour'; neighbour: string }
  );

/** Makes the calls that one server can be sent. */
export class Calls {
  readonly #tools: readonly Tool[];
  readonly #names: Place;

  constructor(tools: readonly Tool[], names: Place) {
    this.#tools = tools;
    this.#names = names;
  }

  probes(survey: Survey): Call[] {
    return survey.probes
      .filter((probe) => this.#tools.some(({ name }) => name === probe.call.tool))
      .map((probe) => ({ kind: 'probe', probe, survey, ...this.#to(survey.target, probe.call) }));
  }

  /** Calls that end badly, and so may leave a connection in a state that the next call inherits. */
  disturbances({ target }: Survey): Call[] {
    const sleep = this.#query(target, 'select pg_sleep(0.04)');
    return [
      { kind: 'error', ...this.#query(target, 'select 1 / 0') },
      { kind: 'cancel', ...sleep, abortAfterMs: 2 },
      { kind: 'timeout', ...sleep, abortAfterMs: 25 },
    ];
  }

  /** A statement that the server itself has to stop. */
  overrun({ target }: Survey): Call[] {
    if (target.timeoutMs > LONGEST_WAIT_MS) return [];
    return [{ kind: 'timeout', ...this.#query(target, `select pg_sleep(${(target.timeoutMs + 100) / 1000})`) }];
  }

  ungranted(hidden: Target, targets: readonly Target[]): Call[] {
    const place = targets.indexOf(hidden);
    const stride = Math.ceil(targets.length / TARGETS_PER_TOOL);
    const granted = targets.find((target) => target !== hidden) ?? hidden;
    const target = nameOf(hidden);
    return this.#tools.flatMap((tool, index): Call[] => {
      const slots = targetSlots(tool, this.#names);
      const at = (slot?: string): ToolCall => ({
        tool: tool.name,
        arguments: argumentsFor(tool, this.#names, (one) => (one === slot ? hidden : granted)),
      });
      if (slots.length === 0) return onlyReads(tool) ? [{ kind: 'unlisted', target, hidden, ...at() }] : [];
      if (tool.name !== 'query' && (place + index) % stride !== 0) return [];
      return slots.map((slot) => ({ kind: 'ungranted', target, ...at(slot) }));
    });
  }

  /** Asks for the tables of other products in the same database: by SQL, and once by each tool that takes a name. */
  trespasses(survey: Survey, surveys: readonly Survey[]): Call[] {
    const place = surveys.indexOf(survey);
    const foreign = [...surveys.slice(place + 1), ...surveys.slice(0, place)]
      .filter((other) => inOneDatabase(other, survey))
      .flatMap(({ name, table }) => (table && !survey.schemas.includes(table.schema) ? [{ owner: name, table }] : []));
    return foreign.slice(0, NEIGHBOURS).flatMap(({ owner, table: { schema, name } }, index) => {
      const table = [schema, name].map(pg.escapeIdentifier).join('.');
      const calls: ToolCall[] = [this.#query(survey.target, `select 1 from ${table} limit 0`)];
      for (const tool of index === 0 ? this.#tools.filter(onlyReads) : []) {
        const takes = tool.inputSchema.properties ?? {};
        const named = 'table' in takes ? { table } : 'schema' in takes ? { schema } : undefined;
        const others = argumentsFor(tool, this.#names, () => survey.target);
        if (named) calls.push({ tool: tool.name, arguments: { ...others, ...named } });
      }
      return calls.map((call): Call => ({ ...call, kind: 'neighbour', target: survey.name, neighbour: owner }));
    });
  }

  #query(target: Target, sql: string): ToolCall & { target: string } {
    return this.#to(target, { tool: 'query', arguments: { sql } });
  }

  #to(target: Target, call: ToolCall): ToolCall & { target: string } {
    const chosen = { [this.#names.product]: target.product, [this.#names.instance]: target.instance };
    return { target: nameOf(target), tool: call.tool, arguments: { ...chosen, ...call.arguments } };
  }
}

/** Everything but `hidden`, in both spellings: whichever grant wrongly opens it, this one token has that grant. */
export function grantsWithout(hidden: string, targets: readonly Target[]): string[] {
  const others = targets.filter((target) => nameOf(target) !== hidden);
  const wholeProducts = others.map(({ product }) => `${product}/`).filter((prefix) => !hidden.startsWith(prefix));
  return [...others.map(nameOf), ...new Set(wholeProducts.map((prefix) => `${prefix}*`))];
}

function onlyReads(tool: Tool): boolean {
  return tool.annotations?.readOnlyHint === true;
}
