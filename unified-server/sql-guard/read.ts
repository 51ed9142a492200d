import type { Node } from 'libpg-query';
import { CutoverError } from '../../core/errors.ts';
import { Recurring } from '../../core/recurring.ts';
import { parseStatements } from './parse.ts';
import { notARead, type References, referencesOf, statementWords } from './references.ts';
import { skeletonOf } from './skeleton.ts';

/** One statement whose syntax only reads. What its names mean is still for the guard to judge. */
export interface ReadStatement {
  text: string;
  kind: 'select' | 'explain' | 'show';
  references: References;
  /** Its references are those of an earlier statement, and will be those of later ones. */
  recurs?: true;
}

/** Most statements differ from an earlier one only in their literals, and parsing is the largest cost of a small call. */
const remembered = new Recurring<ReadStatement>(500);
const MAX_REMEMBERED_LENGTH = 2000;

/** Throws unless the text is exactly one statement that only reads. It needs no database. */
export function readStatement(text: string): ReadStatement {
  if (text.length > MAX_REMEMBERED_LENGTH) return parseRead(text);
  const skeleton = skeletonOf(text);
  const known = remembered.get(skeleton);
  if (known) return { text, kind: known.kind, references: known.references, recurs: true };
  const read = parseRead(text);
  if (!read.references.dependsOnLiterals) remembered.offer(skeleton, read);
  return read;
}

/** The same, always by the parser. */
export function parseRead(text: string): ReadStatement {
  const [statement, ...others] = parseStatements(text);
  if (!statement)
    throw new CutoverError('not_a_read', 'The SQL is empty: it holds no statement.', 'Send one statement.');
  if (others.length > 0) {
    const message = `The SQL holds ${others.length + 1} statements, and only a single statement is allowed.`;
    throw new CutoverError('not_a_read', message, 'Send each statement in a call of its own.');
  }
  if ('VariableShowStmt' in statement)
    return { text, kind: 'show', references: shown(statement.VariableShowStmt.name) };
  if ('ExplainStmt' in statement) return { text, kind: 'explain', references: selected(statement.ExplainStmt.query) };
  return { text, kind: 'select', references: selected(statement) };
}

function selected(statement: Node | undefined): References {
  if (statement && 'SelectStmt' in statement) return referencesOf([statement]);
  throw notARead(statementWords(Object.keys(statement ?? {})[0] ?? ''));
}

function shown(setting: string | undefined): References {
  if (setting?.toLowerCase() === 'all') return referencesOf(parseStatements('table pg_catalog.pg_settings'));
  return { ...referencesOf([]), settings: [setting], dependsOnLiterals: true };
}
