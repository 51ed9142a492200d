import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import type { z } from 'zod';
import { CutoverError, issueText } from './errors.ts';
import { nestsDeeperThan } from './json.ts';
import { readTextFile } from './text-file.ts';
import { choiceFor } from './words.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

const MAX_DEPTH = 100;
const TOO_DEEP = `the file nests deeper than ${MAX_DEPTH} levels, or an alias (*) refers to a value that holds it`;
const ODD_KEY = 'a key must be a name. Quote a value that starts with "{{"';

interface Problem {
  offset: number;
  message: string;
}

/** Reads a YAML file, fills in `${NAME}` from the environment, and validates it. All problems are reported at once. */
export function readConfigFile<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
  environment: Environment,
): z.output<Schema> {
  const lineCounter = new LineCounter();
  // Pretty errors quote the line, which may hold a password.
  const document = parseDocument(readTextFile(path), {
    lineCounter,
    prettyErrors: false,
    merge: true,
    stringKeys: true,
  });
  const fail = (problems: Problem[]): CutoverError => {
    const lines = problems
      .sort((one, other) => one.offset - other.offset)
      .map(({ offset, message }) => `${path}:${lineCounter.linePos(offset).line}: ${message}`);
    return new CutoverError('invalid_file', lines.join('\n'), 'Correct the file, and run the command again.');
  };

  const exhausted = document.errors.find(({ code }) => code === 'RESOURCE_EXHAUSTION');
  if (exhausted) throw fail([{ offset: exhausted.pos[0], message: TOO_DEEP }]);
  if (document.errors.length > 0)
    throw fail(
      document.errors.map(({ pos, code, message }) => ({
        offset: pos[0],
        message: code === 'NON_STRING_KEY' ? ODD_KEY : message,
      })),
    );
  const unset = fillVariables(document, environment);
  let content: unknown;
  try {
    content = document.toJS();
  } catch {
    // The library's message names the alias, which may be an unquoted password that starts with "*".
    const message = 'an alias (*) or a merge (<<) in this file cannot be resolved. Quote a value that starts with "*"';
    throw fail([{ offset: 0, message }]);
  }
  if (nestsDeeperThan(content, MAX_DEPTH)) throw fail([{ offset: 0, message: TOO_DEEP }]);
  const parsed = schema.safeParse(content ?? {}, {
    error(issue) {
      // Only here is the schema at hand, so its keys travel as the message.
      if (issue.code === 'unrecognized_keys') return Object.keys((issue.inst as z.ZodObject).shape).join(' ');
      return issue.code === 'invalid_type' && issue.input === undefined ? 'is required' : undefined;
    },
  });
  if (parsed.success && unset.length === 0) return parsed.data;

  const invalid = parsed.error?.issues.flatMap((issue) => problemsOf(issue, document)) ?? [];
  throw fail([...unset, ...invalid.filter(({ offset }) => !unset.some((known) => known.offset === offset))]);
}

/** Fills in values after parsing, so that what a variable holds can never be read as YAML. `$${` is a literal `${`. */
function fillVariables(document: Document, environment: Environment): Problem[] {
  const unset: Problem[] = [];
  visit(document, {
    Scalar(role, node) {
      if (role === 'key' || typeof node.value !== 'string') return;
      node.value = node.value.replace(/\$(\$?)\{([A-Za-z_]\w*)\}/g, (whole, escaped: string, name: string) => {
        if (escaped) return whole.slice(1);
        const value = Object.hasOwn(environment, name) ? environment[name] : undefined;
        if (value === undefined)
          unset.push({ offset: node.range?.[0] ?? 0, message: `the variable ${name} is not set` });
        return value ?? whole;
      });
    },
  });
  return unset;
}

function problemsOf(issue: z.core.$ZodIssue, document: Document): Problem[] {
  const at = (path: PropertyKey[], message: string): Problem => ({
    offset: offsetOf(document, path),
    message: issueText({ path, message }),
  });
  if (issue.code === 'unrecognized_keys')
    return issue.keys.map((key) =>
      at([...issue.path, key], `is not a known key. ${choiceFor(key, issue.message.split(' '))}`),
    );
  if (issue.code === 'invalid_key') return issue.issues.map(({ message }) => at(issue.path, message));
  return [at(issue.path, issue.message)];
}

/** Where the value at `path` is written or, if it is missing, the nearest thing that should hold it. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  if (path.length === 0) return 0;
  const node = document.getIn(path, true);
  const parent = document.getIn(path.slice(0, -1), true);
  const key = isMap(parent) && parent.items.find((pair) => isScalar(pair.key) && pair.key.value === path.at(-1))?.key;
  const written = isScalar(node) ? node : key || node;
  return (isNode(written) ? written.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}
