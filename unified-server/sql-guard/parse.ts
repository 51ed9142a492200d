import { loadModule, type Node, parseSync } from 'libpg-query';
import { CutoverError, messageOf } from '../../core/errors.ts';

export const MAX_SQL_BYTES = 256 * 1024;
export const MAX_SQL_DEPTH = 2000;

await loadModule();

export function tooDeep(): CutoverError {
  const message = `The SQL nests deeper than the limit of ${MAX_SQL_DEPTH} levels.`;
  return new CutoverError(
    'too_large',
    message,
    'Flatten long chains of operators or UNIONs, for example with an array.',
  );
}

/** The statements in a text, by Postgres's own parser. */
export function parseStatements(sql: string): Node[] {
  if (sql.length * 3 > MAX_SQL_BYTES && Buffer.byteLength(sql) > MAX_SQL_BYTES) {
    const message = `The SQL is larger than the limit of ${MAX_SQL_BYTES} bytes.`;
    throw new CutoverError('too_large', message, 'Pass long lists as one array in `params`, with `= any($1)`.');
  }
  // With either of these, the parser and the server could read different texts.
  if (sql.includes('\0') || !sql.isWellFormed()) {
    throw new CutoverError(
      'syntax_error',
      'The SQL holds a NUL or half of a surrogate pair.',
      'Send well-formed text.',
    );
  }
  if (sql.trim() === '') return [];
  try {
    return (parseSync(sql).stmts ?? []).map(({ stmt }) => stmt as Node);
  } catch (error) {
    const reason = messageOf(error);
    if (/^(stack depth limit|memory exhausted)/.test(reason)) throw tooDeep();
    throw new CutoverError('syntax_error', reason, 'Send one PostgreSQL statement. Parameters are $1, $2 and so on.');
  }
}
