// Secrets take too many forms to list, and any word can be a password. So this knows what is not one.

const SECRET_FLAG = /^-(?:[Hkpstu]$|.*(?:key|token|secret|pass|pw|\bpat\b|auth|bearer|credential|cookie|dsn|header))/;
/** Flags whose value is no secret, if it is a plain word. */
const OPEN_FLAG = /^--(?:host|port|prebuilt|transport)$/;
/** A long run of letters and digits, such as keys are made of. */
const KEY = /(?=[\w+-]*\d)(?=[\w+-]*[a-z])[\w+-]{20}/i;

/** Only its place can show that one is no password. */
const PLAIN_WORD = /^[\p{L}\p{M}\p{N}_@./\\~^*,-]*$/u;
/** Programs that start another, and what they take ahead of its name. */
const LAUNCHER =
  /^(?:(?:.*[/\\])?(?:npx|bunx?|pnpm|uvx?|pipx|node|deno|python[\d.]*|docker|podman|cmd)(?:\.cmd|\.exe)?|run|dlx|-[imy]|--(?:yes|rm)|\/c)$/;

const HARMLESS = [
  // A flag. A longer short one may have its value attached.
  /^(?:-[A-Za-z]?|--[A-Za-z-]*)$/,
  /^(?:run|serve|start|stdio|mcp|\.)?$/,
  // A whole path, which may hold spaces, but no flag.
  /^(?:~$|(?:[A-Za-z]:|~|\.{1,2})?[/\\](?:[\p{L}\p{M}\p{N}_@./\\()-]| (?!-))*$)/u,
  // A script, or a file of settings.
  /^[\w./\\-]+\.(?:[cm]?[jt]s|py|jar|json|toml|ya?ml)$/,
  // A package with its scope.
  /^@[\w.-]+\/[\w.-]+(?:@[\w.^~-]+)?$/,
  // An image with its registry or its tag.
  /^(?:(?:mcp|[\w.-]+\.io)\/[\w./-]+|[\w.-]+\/[\w./-]+:[\w.-]+)$/,
  // A URL with no user or query.
  /^https?:\/\/[\w.[\]:-]+[\w./-]*$/,
];

/** For each word of a command line, whether it must stay out of the configuration. `names` are its variables. */
export function secretsAmong(words: readonly string[], names: readonly string[]): boolean[] {
  const program = words.findIndex((word) => !LAUNCHER.test(word));
  return words.map((word, index) => {
    const isName = program < 0 || index <= program || names.includes(word);
    return mayBeSecret(word, words[index - 1], isName);
  });
}

/** `before` is the argument ahead of it. */
export function mayBeSecret(word: string, before = '', isName = false): boolean {
  const [, flag, value] = /^(--?[\w-]+)=(.*)$/s.exec(word) ?? [];
  if (flag !== undefined) return mayBeSecret(value as string, flag);
  if (!before.includes('=') && SECRET_FLAG.test(before.length > 2 ? before.toLowerCase() : before)) return true;
  // A variable stands for a folder, and does not make a path of a word that follows it.
  const literal = word.replace(/\$\{[\w:/-]+\}/g, (reference, at) =>
    reference.includes(':-') ? reference : at === 0 ? '~' : '/',
  );
  if (KEY.test(literal)) return true;
  if ((isName || OPEN_FLAG.test(before)) && PLAIN_WORD.test(literal)) return false;
  return !HARMLESS.some((form) => form.test(literal));
}
