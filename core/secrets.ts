import { isObject } from './json.ts';

export const REDACTED = '[redacted]';
export const TOKEN_PREFIX = 'cut_';

/** Shorter values, and these defaults, are ordinary words: hiding them would garble every message and statement. */
const MIN_LENGTH = 8;
const ORDINARY_WORDS = new Set(['postgres', 'password']);

const SECRET_KEYS =
  '[\\w-]*(?:password|passwd|secret|(?:access|auth|api|refresh)[_-]?(?:token|key))|token|authorization';
const SECRET_KEY = new RegExp(`^(?:${SECRET_KEYS})$`, 'i');

/** The first group of each is what stays. */
const SECRET_TEXTS = [
  /(:\/\/[^\s:/@]{0,256}:)[^\s'"]{1,256}(?=@)/g,
  /(\bpassword\s{0,8}=?\s{0,8}e?')(?:[^']|''){1,1024}/gi,
  /(\bpassword=)[^\s&'"]+/gi,
  /(\bbearer )[\w.~+/=-]{16,}/gi,
  new RegExp(`(\\b)${TOKEN_PREFIX}[\\w-]{43}`, 'g'),
];

/** True of every JSON text in which `hideIn` could change something, and cheap. */
const SUSPICIOUS = new RegExp(`://|passw|secret|token|key"|authorization|bearer|${TOKEN_PREFIX}`, 'i');

/** Keeps secrets out of logs, events and errors: those in the configuration by value, and others by their look. */
export class Secrets {
  /** The longest first, or hiding one that is part of another would leave the rest of that one showing. */
  #values: { value: string; inJson: string; expiresAt: number }[] = [];
  readonly #keys: ReadonlySet<string>;

  /** `keys` names further arguments whose values are always hidden. */
  constructor(keys: readonly string[] = []) {
    this.#keys = new Set(keys);
  }

  /** One that has expired is forgotten when the next is added, so that renewed tokens do not pile up. */
  add(value: string | undefined, expiresAt = Number.POSITIVE_INFINITY): void {
    if (!value || value.length < MIN_LENGTH || ORDINARY_WORDS.has(value)) return;
    const kept = this.#values.filter((known) => known.value !== value && known.expiresAt > Date.now());
    const added = { value, inJson: JSON.stringify(value).slice(1, -1), expiresAt };
    this.#values = [...kept, added].sort((one, other) => other.value.length - one.value.length);
  }

  hide(text: string): string {
    let clean = text;
    for (const { value } of this.#values) clean = clean.replaceAll(value, REDACTED);
    return hideByLook(clean);
  }

  /** A copy of a JSON value with its secrets hidden, or the value itself where it has none. */
  hideIn<Value>(value: Value): Value {
    const text = JSON.stringify(value);
    if (!this.#mayHoldSecret(text)) return value;
    const copy = this.#copy(value);
    return JSON.stringify(copy) === text ? value : (copy as Value);
  }

  #mayHoldSecret(json: string): boolean {
    return this.#keys.size > 0 || SUSPICIOUS.test(json) || this.#values.some(({ inJson }) => json.includes(inJson));
  }

  #copy(value: unknown): unknown {
    if (typeof value === 'string') return this.hide(value);
    if (Array.isArray(value)) return value.map((member) => this.#copy(member));
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, member]) => [
        this.hide(key),
        isSecretName(key) || this.#keys.has(key) ? REDACTED : this.#copy(member),
      ]),
    );
  }
}

export function isSecretName(name: string): boolean {
  return SECRET_KEY.test(name);
}

/** Hides passwords in URLs and SQL, and tokens, without knowing their values. */
export function hideByLook(text: string): string {
  return SECRET_TEXTS.reduce((clean, pattern) => clean.replace(pattern, `$1${REDACTED}`), text);
}
