/** Past these, Mermaid's default settings refuse to draw. */
const MAX_CHARACTERS = 50_000;
const MAX_EDGES = 500;
const MAX_COLUMNS = 40;

export interface Entity {
  name: string;
  columns: { name: string; type: string; keys: string[] }[];
}

export interface Edge {
  from: string;
  to: string;
  columns: string[];
  optional: boolean;
  unique: boolean;
}

interface Diagram {
  mermaid: string;
  truncated: boolean;
}

/** Text that can stand between quotes. Even there Mermaid acts on `%%`, `~`, markup and the words `direction TB`. */
function label(text: string): string {
  return text.replace(/[^\p{L}\p{N} _.,()-]/gu, '_').replace(/(direction) +/gi, '$1_');
}

/** A type or a column's name. It cannot be quoted, start with a digit, or read as the mark of a key. */
function word(text: string): string {
  const plain = text.replace(/[^\w[\]()]/g, '_');
  return /^[a-z_]/i.test(plain) && !/^[pfu]k\b/i.test(plain) ? plain : `_${plain}`;
}

function attribute({ name, type, keys }: Entity['columns'][number]): string {
  const comment = word(name) === name ? '' : `"${label(name)}"`;
  return `    ${[word(type), word(name), keys.join(', '), comment].filter(Boolean).join(' ')}`;
}

function attributes({ columns }: Entity): string[] {
  const keysFirst = [...columns].sort((a, b) => Number(b.keys.length > 0) - Number(a.keys.length > 0));
  const kept = new Set(keysFirst.slice(0, MAX_COLUMNS));
  const lines = columns.filter((column) => kept.has(column)).map(attribute);
  const rest = columns.length - kept.size;
  return rest > 0 ? [...lines, `    more columns "${rest} not shown"`] : lines;
}

/** An entity-relationship diagram of as much as fits. An edge's end that is not among the entities is a bare box. */
export function erDiagram(entities: readonly Entity[], edges: readonly Edge[], maxBytes: number): Diagram {
  const labels = new Map<string, string>();
  const taken = new Set<string>();
  function box(name: string): string {
    let text = labels.get(name);
    if (text === undefined) {
      text = label(name);
      // Two names can differ only in what a label drops.
      for (let copy = 2; taken.has(text); copy++) text = `${label(name)} (${copy})`;
      taken.add(text);
      labels.set(name, text);
    }
    return `"${text}"`;
  }

  let room = Math.min(MAX_CHARACTERS, maxBytes) - 'erDiagram'.length;
  const fits = (text: string): boolean => {
    room -= Buffer.byteLength(text) + 1;
    return room >= 0;
  };
  // The edges say the most in the least room, but must leave some for the tables.
  const half = room / 2;
  const lines = edges
    .slice(0, MAX_EDGES)
    .map(
      ({ from, to, columns, optional, unique }) =>
        `  ${box(to)} ${optional ? '|o' : '||'}--${unique ? 'o|' : 'o{'} ${box(from)} : "${label(columns.join(', '))}"`,
    )
    .filter((line) => room > half && fits(line));
  const blocks = entities
    .map((entity) => [`  ${box(entity.name)} {`, ...attributes(entity), '  }'].join('\n'))
    .filter(fits);
  return {
    mermaid: ['erDiagram', ...blocks, ...lines].join('\n'),
    truncated:
      blocks.length < entities.length ||
      lines.length < edges.length ||
      entities.some(({ columns }) => columns.length > MAX_COLUMNS),
  };
}
