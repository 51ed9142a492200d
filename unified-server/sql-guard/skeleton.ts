/** A quoted name, a string, or an integer that is small enough to be one to the parser wherever it stands. */
const TOKEN = /"[^"]*"|'[^']*'|\b\d{1,9}\b/g;
/** An escape, or something that the parser refuses, may be inside a string. */
const UNUSUAL_TEXT = /[\\\0\ud800-\udfff]/;
/** After one of these, the pattern above may not see the tokens that the parser sees. `float(24)` is another type than `float(25)`. */
const UNUSUAL_SYNTAX = /[$\u0080-\uffff]|--|\/\*|u&|float\s*\(/i;

/**
 * A statement without the values of its literals. Two with one skeleton have the same syntax tree, apart from those
 * values. Where that would take a real lexer to tell, the skeleton is the statement itself.
 */
export function skeletonOf(sql: string): string {
  if (UNUSUAL_TEXT.test(sql)) return sql;
  const skeleton = sql.replace(TOKEN, (token) => (token[0] === '"' ? token : token[0] === "'" ? "''" : '0'));
  return UNUSUAL_SYNTAX.test(skeleton) ? sql : skeleton;
}
