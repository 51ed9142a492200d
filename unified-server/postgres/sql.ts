export type Bound = string | number | boolean | null | undefined | readonly (string | number | null)[];

/** A statement as it goes to Postgres. Values are in Postgres's text form. */
export interface Statement {
  text: string;
  values: readonly (string | null)[];
  /** Worth keeping prepared, because it is run often and planning it is much of its cost. */
  recurs?: boolean;
}

/**
 * A sequence of templates and values, which decides a statement's text. Writing out and hashing the text of a long
 * catalogue query took a tenth of its call, so one that recurs is found by this instead.
 */
class Shape {
  text: string | undefined;
  /** Weak, since a quoted name is a new template each time. */
  readonly #longer = new WeakMap<object, Shape>();

  followedBy(part: object): Shape {
    const known = this.#longer.get(part);
    if (known) return known;
    const shape = new Shape();
    this.#longer.set(part, shape);
    return shape;
  }
}

const NO_SHAPE = new Shape();
const A_VALUE = {};

/** SQL that we wrote. What is put into it is bound as a value, unless it is `Sql` itself. */
export class Sql {
  readonly #texts: readonly string[];
  readonly #parts: readonly (Bound | Sql)[];
  readonly #recurs: boolean;

  constructor(texts: readonly string[], parts: readonly (Bound | Sql)[], recurs = false) {
    this.#texts = texts;
    this.#parts = parts;
    this.#recurs = recurs || parts.some((part) => part instanceof Sql && part.#recurs);
  }

  /** The same, to be kept prepared, as is any SQL that it is put into. Postgres may then use one plan for all values. */
  recurring(): Sql {
    return new Sql(this.#texts, this.#parts, true);
  }

  statement(): Statement {
    const values: (string | null)[] = [];
    const shape = this.#bind(values, this.#recurs ? NO_SHAPE : undefined);
    const text = shape?.text ?? this.#write({ count: 0 });
    if (shape) shape.text = text;
    return { text, values, recurs: this.#recurs };
  }

  /** Collects the values, and follows the shape if one is given. */
  #bind(values: (string | null)[], before: Shape | undefined): Shape | undefined {
    let shape = before?.followedBy(this.#texts);
    for (const part of this.#parts) {
      if (part instanceof Sql) shape = part.#bind(values, shape);
      else {
        values.push(toText(part));
        shape = shape?.followedBy(A_VALUE);
      }
    }
    return shape;
  }

  #write(bound: { count: number }): string {
    return this.#parts.reduce<string>((text, part, index) => {
      const written = part instanceof Sql ? part.#write(bound) : `$${++bound.count}`;
      return text + written + this.#texts[index + 1];
    }, this.#texts[0] ?? '');
  }
}

/** Backslashes in the template reach Postgres as written. */
export function sql(texts: TemplateStringsArray, ...parts: (Bound | Sql)[]): Sql {
  return new Sql(texts.raw, parts);
}

/** A quoted name, qualified by those before it. */
export function quoted(...names: string[]): string {
  return names.map((name) => `"${name.replaceAll('"', '""')}"`).join('.');
}

export function identifier(...names: string[]): Sql {
  return new Sql([quoted(...names)], []);
}

export function sameTexts(one: Statement['values'], other: Statement['values'] | undefined): boolean {
  return one === other || (one.length === other?.length && one.every((text, index) => text === other[index]));
}

export function arrayLiteral(members: readonly unknown[], write: (member: unknown) => string): string {
  const written = members.map((member) => {
    if (member === null) return 'NULL';
    return Array.isArray(member) ? arrayLiteral(member, write) : `"${write(member).replace(/["\\]/g, '\\$&')}"`;
  });
  return `{${written}}`;
}

function toText(value: Bound): string | null {
  if (value === null || value === undefined) return null;
  return Array.isArray(value) ? arrayLiteral(value, String) : String(value);
}
