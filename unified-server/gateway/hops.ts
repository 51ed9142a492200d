import { CutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';

/** In what one Cutover lists for another: the endpoints that a call to that item would pass. */
const ROUTE_KEY = 'cutover/route';

/** One endpoint of one gateway, as `NAME/ENDPOINT#ID`. Two machines may have one name, so the id tells them apart. */
export function hopOf(gateway: { name: string; id: string }, endpoint: string): string {
  return `${gateway.name}/${endpoint}#${gateway.id}`;
}

export function loop(hops: readonly string[]): CutoverError {
  const path = hops.map((hop) => hop.replace(/#[^#]*$/, '')).join(' → ');
  return new CutoverError(
    'loop',
    `This goes round in a loop: ${path}.`,
    'Take one of these endpoints out of the `servers` of the one before it.',
  );
}

export function routeOf(item: object): string[] {
  const route = '_meta' in item && isObject(item._meta) ? item._meta[ROUTE_KEY] : undefined;
  return Array.isArray(route) ? route.map(String) : [];
}

/** A listed item for a client. Only another Cutover is told its route, so that nobody else sees `_meta` change. */
export function withRoute<Item extends object>(item: Item, hop: string | undefined): Item {
  const route = routeOf(item);
  if (hop === undefined && route.length === 0) return item;
  const { _meta, ...rest } = item as { _meta?: Record<string, unknown> };
  const { [ROUTE_KEY]: _, ...meta } = _meta ?? {};
  if (hop !== undefined) meta[ROUTE_KEY] = [hop, ...route];
  return (Object.keys(meta).length > 0 ? { ...rest, _meta: meta } : rest) as Item;
}
