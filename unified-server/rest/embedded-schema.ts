import { unescape as unescapeUrl } from 'node:querystring';
import { isObject } from '../../core/json.ts';

/** Their values are data, in which `$ref` means nothing. */
const DATA = new Set(['const', 'enum', 'default', 'example', 'examples']);
/** Their keys are names, not keywords. */
const BY_NAME = new Set([
  'properties',
  'patternProperties',
  'dependentSchemas',
  'dependencies',
  '$defs',
  'definitions',
]);
/** Two tools may use the same ones, which would clash in one document. */
const IDENTIFIERS = new Set(['$id', '$anchor', '$dynamicAnchor', '$schema']);
const REFERENCES = new Set(['$ref', '$dynamicRef']);
/** Draft 7 wrote a tuple with the keywords on the left. */
const TUPLE = new Map([
  ['items', 'prefixItems'],
  ['additionalItems', 'items'],
]);
const ROOT = 'https://schema.invalid/';

interface Place {
  base: string;
  /** The URIs by which the original can refer to this place. */
  uris: string[];
  /** Its pointer in the new document. */
  pointer: string;
}

/**
 * A tool's schema, as JSON Schema 2020-12 for the place `pointer` in a larger document. Each reference becomes a
 * pointer from that document's root. One that leads nowhere is left out, so that one tool cannot spoil the document.
 */
export function embedSchema(schema: unknown, pointer: string): unknown {
  const pointers = new Map<string, string>();
  const references: { holder: Record<string, unknown>; uri: string }[] = [];

  function copy(value: unknown, outer: Place, isByName = false): unknown {
    const place = isObject(value) && !isByName ? identified(value, outer) : outer;
    for (const uri of place.uris) pointers.set(uri, place.pointer);
    if (Array.isArray(value)) return value.map((member, index) => copy(member, inside(place, String(index))));
    if (!isObject(value)) return value;

    const entries = Object.entries(value).flatMap(([key, member]): [string, unknown][] => {
      if (isByName) return [[key, copy(member, inside(place, key))]];
      if (IDENTIFIERS.has(key) || REFERENCES.has(key)) return [];
      const newKey = (Array.isArray(value.items) && TUPLE.get(key)) || key;
      return [[newKey, DATA.has(key) ? member : copy(member, inside(place, key, newKey), BY_NAME.has(key))]];
    });
    const holder = Object.fromEntries(entries);
    const reference = value.$ref ?? value.$dynamicRef;
    if (!isByName && typeof reference === 'string') references.push({ holder, uri: uriOf(reference, place.base) });
    return holder;
  }

  const embedded = copy(schema, { base: ROOT, uris: [`${ROOT}#`], pointer });
  for (const { holder, uri } of references) if (pointers.has(uri)) holder.$ref = pointers.get(uri);
  return embedded;
}

function identified({ $id, $anchor, $dynamicAnchor }: Record<string, unknown>, place: Place): Place {
  const id = typeof $id === 'string' ? uriOf($id, place.base) : '';
  const base = id.split('#')[0] || place.base;
  const anchors = [$anchor, $dynamicAnchor].filter((name) => typeof name === 'string').map((name) => `${base}#${name}`);
  return { ...place, base, uris: [...place.uris, ...anchors, ...(id ? [id] : [])] };
}

function inside({ base, uris, pointer }: Place, key: string, newKey = key): Place {
  const escaped = (text: string): string => text.replaceAll('~', '~0').replaceAll('/', '~1');
  // `encodeURI` throws on a lone surrogate, which the way through UTF-8 replaces.
  const segment = encodeURI(Buffer.from(escaped(newKey)).toString()).replaceAll('#', '%23');
  return { base, uris: uris.map((uri) => `${uri}/${escaped(key)}`), pointer: `${pointer}/${segment}` };
}

/** Absolute, with its fragment decoded. Empty for what is no URI. */
function uriOf(reference: string, base: string): string {
  const url = URL.parse(reference, base);
  return url ? `${url.href.split('#')[0]}#${unescapeUrl(url.hash.slice(1))}` : '';
}
