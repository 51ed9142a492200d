import type { Secrets } from '../core/secrets.ts';
import { shortened } from '../core/words.ts';
import type { Collection, State } from '../streams/state.ts';
import type { RecordedCall } from './call-check.ts';
import type { Difference } from './difference.ts';
import type { Format } from './format.ts';
import { readingOf } from './reading.ts';
import { errorTextOf, type Run, type Trial } from './trial.ts';
import { type SqlTrait, traitsOf } from './waivers/sql-traits.ts';

const EXCERPT_LIMITS = { rows: 5, columns: 8, cellLength: 200, textLength: 2000, perCause: 20, causes: 200 };
const EXCERPT_LIFE_MS = 14 * 86_400_000;

/** A small part of one side's answer. Cells are JSON texts, and a text that was cut ends in `…`. */
export type SideExcerpt =
  | { kind: 'error' | 'text'; text: string }
  | {
      kind: 'rows';
      columns: string[];
      rowCount: number;
      /** `at` is the row's place in its answer, and `differing` holds places in `cells`. */
      rows: { at: number; cells: string[]; differing: number[] }[];
    };

/** What a person needs to judge a disputed call. It holds values from answers, so it never goes into an event. */
export interface Excerpt {
  tool: string;
  /** As JSON text. */
  arguments: string;
  /** Part of the arguments is hidden, so the call cannot be replayed. */
  redacted: boolean;
  traits: SqlTrait[];
  differences: { path: string; columns?: string[]; legacy?: string; candidate?: string }[];
  /** Unset where that side was not asked. */
  legacy?: SideExcerpt;
  candidate?: SideExcerpt;
}

export interface StoredExcerpt extends Excerpt {
  product: string;
  instance: string;
  at: string;
}

/** The rows of a table that an excerpt shows. */
interface Selection {
  columns: string[];
  rowCount: number;
  rows: { at: number; row: unknown[] }[];
}

/** What an excerpt is made from. Its secrets are not yet hidden. */
export interface Exhibits {
  differences: Difference[];
  /** Unset where that side gave no table. */
  legacy?: Selection;
  candidate?: Selection;
}

export function exhibitsOf(trial: Trial, format: Format): Exhibits {
  const { differences = [] } = trial;
  function select(side: 'legacy' | 'candidate'): Selection | undefined {
    const run = trial[side];
    const table = run && readingOf(run.answer, format, [])?.table;
    if (!table) return undefined;
    const places = new Set(differences.flatMap(({ place }) => place?.[side] ?? []));
    const rows = [...(places.size > 0 ? places : table.rows.keys())].slice(0, EXCERPT_LIMITS.rows).flatMap((at) => {
      const row = table.rows[at];
      return row ? { at, row } : [];
    });
    return { columns: table.columns, rowCount: table.rows.length, rows };
  }
  return { differences, legacy: select('legacy'), candidate: select('candidate') };
}

export function excerptOf(
  call: RecordedCall,
  runs: Pick<Trial, 'legacy' | 'candidate' | 'guard'>,
  exhibits: Exhibits,
  format: Format,
  secrets: Secrets,
): Excerpt {
  const { columns: maxColumns, cellLength, textLength } = EXCERPT_LIMITS;
  // Hidden before it is cut, or the start of a secret could stay. The column's name may be what marks it as one.
  const shown = (value: unknown, name = ''): string =>
    shortened(JSON.stringify(Object.values(secrets.hideIn({ [name]: value }))[0]), cellLength);
  const { differences } = exhibits;
  const located = differences.flatMap(({ place }) => place ?? []);

  function rowsOf({ columns, rowCount, rows }: Selection, side: 'legacy' | 'candidate'): SideExcerpt {
    const differs = (index: number): boolean => located.some((place) => place.columns.includes(index));
    const kept = [...columns.keys()]
      .sort((one, other) => Number(differs(other)) - Number(differs(one)))
      .slice(0, maxColumns)
      .sort((one, other) => one - other);
    return {
      kind: 'rows',
      columns: kept.map((index) => shortened(columns[index] as string, cellLength)),
      rowCount,
      rows: rows.map(({ at, row }) => {
        const marked = located.flatMap((place) => (place[side] === at ? place.columns : []));
        const differing = kept.flatMap((index, position) => (marked.includes(index) ? position : []));
        return { at, cells: kept.map((index) => shown(row[index], columns[index])), differing };
      }),
    };
  }

  function sideOf(run: Run | undefined, side: 'legacy' | 'candidate'): SideExcerpt | undefined {
    if (!run) return undefined;
    const table = exhibits[side];
    if (table) return rowsOf(table, side);
    const error = errorTextOf(run.answer);
    const text = error ?? JSON.stringify(secrets.hideIn(run.answer.result));
    return { kind: error === undefined ? 'text' : 'error', text: shortened(secrets.hide(text), textLength) };
  }

  const logged = secrets.hideIn(call.arguments);
  const names = exhibits.legacy?.columns ?? [];
  return {
    tool: call.tool,
    arguments: shortened(JSON.stringify(logged), textLength),
    redacted: call.redacted ?? logged !== call.arguments,
    traits: traitsOf(format.statementOf(call)?.sql),
    differences: differences.map(({ path, place, legacy, candidate }) => {
      const columns = place?.columns.map((index) => names[index] ?? '');
      // A row is shown in `legacy` and `candidate`, where each of its cells is hidden by its own name.
      const value = (given: unknown): string | undefined =>
        given === undefined || (place && path.endsWith(']')) ? undefined : shown(given, columns?.[0]);
      return { path, columns: columns?.slice(0, maxColumns), legacy: value(legacy), candidate: value(candidate) };
    }),
    legacy: sideOf(runs.legacy, 'legacy'),
    candidate: sideOf(runs.candidate ?? runs.guard, 'candidate'),
  };
}

/**
 * One shim's excerpts, under `SHIM/CAUSE/CALL`. Each cause has its own share, so a common one crowds out no other.
 * They hold rows, which any subscriber to NATS would see, so they stay on the machine that compared.
 */
export class Excerpts {
  readonly #entries: Collection<StoredExcerpt>;
  readonly #causes: Collection<number>;
  readonly #shim: string;

  constructor(state: State, shim: string) {
    this.#entries = state.collection('excerpts', { local: true });
    this.#causes = state.collection('excerpt-counts', { local: true });
    this.#shim = shim;
  }

  get(cause: string, call: string): StoredExcerpt | undefined {
    return this.#entries.get(`${this.#shim}/${cause}/${call}`);
  }

  list(): { cause: string; call: string; excerpt: StoredExcerpt }[] {
    return this.#entries.list(`${this.#shim}/`).map(([key, excerpt]) => {
      const [, cause = '', call = ''] = key.split('/');
      return { cause, call, excerpt };
    });
  }

  /** Keeps the excerpt if there is room. The first of a call stays, so that a repeated call costs no write. */
  async keep(cause: string, call: string, excerpt: StoredExcerpt): Promise<void> {
    if (this.get(cause, call)) return;
    const key = `${this.#shim}/${cause}`;
    const count = this.#entries.list(`${key}/`).length;
    if (count >= EXCERPT_LIMITS.perCause) return;
    if (count === 0 && this.#causes.list(`${this.#shim}/`).length >= EXCERPT_LIMITS.causes) return;
    const options = { expiresAt: Date.parse(excerpt.at) + EXCERPT_LIFE_MS };
    await Promise.all([
      this.#entries.put(`${key}/${call}`, excerpt, options),
      this.#causes.put(key, count + 1, options),
    ]);
  }
}
