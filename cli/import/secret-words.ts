const SECRET_FLAG = /^-(?:[Hkpstu]$|.*(?:key|token|secret|pass|pw|\bpat\b|auth|bearer|credential|cookie|dsn|header))/;
/** A long run of letters and digits, such as keys are made of. */
const KEY = /(?=[\w+-]*\d)(?=[\w+-]*[a-z])[\w+-]{20}/i;

const PLAIN = [
  // A flag, a package, or a relative path.
  /^[\p{L}\p{M}\p{N}_@./\\~^*,-]*$/u,
  // A whole path, which may hold spaces, but no flag.
  /^(?:[A-Za-z]:|~|\.{1,2})?[/\\](?:[\p{L}\p{M}\p{N}_@./\\()-]| (?!-))*$/u,
  // An image with its tag.
  /^[\w.-]+\/[\w./-]+:[\w.-]+$/,
  // A URL with no user or query.
  /^https?:\/\/[\w.[\]:-]+[\w./-]*$/,
];

/**
 * Whether a URL, a command or an argument must stay out of the configuration. Secrets take too many forms to list, so
 * this knows the forms that are not. `before` is the argument ahead of it.
 */
export function mayBeSecret(word: string, before = ''): boolean {
  const [, flag, value] = /^(--?[\w-]+)=(.*)$/s.exec(word) ?? [];
  if (flag !== undefined) return mayBeSecret(value as string, flag);
  if (!before.includes('=') && SECRET_FLAG.test(before.length > 2 ? before.toLowerCase() : before)) return true;
  const literal = word.replace(/\$\{[\w:/-]+\}/g, (reference) => (reference.includes(':-') ? reference : '/'));
  return KEY.test(literal) || !PLAIN.some((form) => form.test(literal));
}
