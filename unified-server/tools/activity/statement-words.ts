import { loadModule, type ScanToken, scanSync } from 'libpg-query';
import { hideByLook } from '../../../core/secrets.ts';

await loadModule();

const RESERVED_KEYWORD = 4;
const CLOSERS = ['', "'", " '", '"', ' */'];
const BEFORE_RELATION = /^(from|join|update|into|table|only|truncate|lock|copy|vacuum|analyze)$/i;
/** Their literals are data. Those of any other statement can be passwords, connection strings or code. */
const DATA_STATEMENT = /^(\(|select|insert|update|delete|merge|with|values|table|explain|declare|call)$/i;
const ABOUT_SECRETS = /passw|pwd|secret|crypt|token|dblink|api_?key/i;
const ABOUT_CLUSTER = /\b(create|alter|drop) (role|user|group|database|tablespace|subscription|server|system)\b/i;

export interface Word {
  name: string;
  /** The name before its dot. */
  qualifier?: string;
  /** A dot follows it. */
  qualifies: boolean;
  /** It stands where only a table can, and is not the name of a WITH query. */
  relation: boolean;
}

/** Another session's SQL, taken apart by Postgres's own scanner. A parser would fail on the many that are cut short. */
export interface ScannedStatement {
  words: Word[];
  /** The words in its literals and comments. */
  prose: string[];
  /** It is about roles, databases or the server, which are no product's. */
  clusterWide: boolean;
  /** Without secrets, and without any literal or comment if `masked`. */
  text(masked: boolean): string;
}

/** Unset where the text cannot be read, and so cannot be vouched for. */
export function scanStatement(text: string): ScannedStatement | undefined {
  const tokens = tokensOf(text);
  if (!tokens) return undefined;
  const code = tokens.filter((token) => !isComment(token));
  const prose = tokens.filter((token) => isComment(token) || isString(token));
  const keepsLiterals =
    code.every((token, at) => (at > 0 && code[at - 1]?.text !== ';') || DATA_STATEMENT.test(token.text)) &&
    !ABOUT_SECRETS.test(text);
  return {
    words: wordsOf(code),
    prose: prose
      .flatMap((token) => token.text.match(/[\p{L}_][\p{L}\p{N}_]*/gu) ?? [])
      .flatMap((word) => [word, folded(word)]),
    clusterWide: ABOUT_CLUSTER.test(code.map((token) => (token.keywordKind > 0 ? token.text : '?')).join(' ')),
    text: (masked) => (masked || !keepsLiterals ? withoutLiterals(code) : hideByLook(text)),
  };
}

/** Postgres cuts a long statement anywhere, so what the cut left open is closed first. */
function tokensOf(text: string): ScanToken[] | undefined {
  if (text.trim() === '') return [];
  for (const closer of [...CLOSERS, ...new Set(text.match(/\$(?:[a-z_]\w*)?\$/gi)?.slice(-3))]) {
    try {
      return scanSync(text + closer).tokens;
    } catch {
      // Another closer may fit.
    }
  }
  return undefined;
}

function wordsOf(code: readonly ScanToken[]): Word[] {
  const textAt = (at: number): string => code[at]?.text.toLowerCase() ?? '';
  const names = code.map((token, at) => nameOf(token, textAt(at - 1) === '.'));
  const local = new Set(
    names.filter((_, at) => textAt(at + 1) === 'as' && /^(\(|not|materialized)$/.test(textAt(at + 2))),
  );
  return names.flatMap((name, at) => {
    if (name === undefined) return [];
    const qualifier = textAt(at - 1) === '.' ? names[at - 2] : undefined;
    const qualifies = textAt(at + 1) === '.';
    const placed =
      qualifier === undefined
        ? BEFORE_RELATION.test(textAt(at - 1)) && !local.has(name)
        : BEFORE_RELATION.test(textAt(at - 3));
    return { name, qualifier, qualifies, relation: placed && !qualifies };
  });
}

function nameOf({ text, tokenName, keywordKind }: ScanToken, afterDot: boolean): string | undefined {
  const quotedName = text.match(/^(?:u&)?"(.*)"$/is)?.[1];
  if (quotedName !== undefined) return quotedName.replaceAll('""', '"');
  const isName = tokenName === 'IDENT' || (keywordKind > 0 && (afterDot || keywordKind !== RESERVED_KEYWORD));
  return isName ? folded(text) : undefined;
}

function withoutLiterals(code: readonly ScanToken[]): string {
  const written = code.map((token, at) => {
    const literal = isString(token) || /^(\.?\d|true$|false$)/i.test(token.text);
    return (at > 0 && code[at - 1]?.end !== token.start ? ' ' : '') + (literal ? '?' : token.text);
  });
  return written.join('');
}

function isString({ text }: ScanToken): boolean {
  return /^((u&|[ebxn])?'|\$(?!\d))/i.test(text);
}

function isComment({ text }: ScanToken): boolean {
  return /^(--|\/\*)/.test(text);
}

/** Postgres lowers only ASCII letters in a name without quotes. */
function folded(word: string): string {
  return word.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}
