import { CutoverError } from '../../core/errors.ts';
import { withoutArguments } from '../mcp/pins.ts';
import type { Tool } from '../mcp/tool-source.ts';
import { type NamespaceConfig, type Override, ownerOf } from './config.ts';
import { loop, routeOf } from './hops.ts';
import { type Filter, passes, shortened } from './names.ts';
import type { Offer, Prompt, Resource, Template } from './offer.ts';
import { strayPin } from './stray-pins.ts';

/** One server, as one namespace brings it to an endpoint. */
export interface Path {
  namespace: string;
  settings: NamespaceConfig;
  server: string;
  prefix: string;
}

export interface Entry<Item> {
  /** As a client sees it. */
  item: Item;
  /** Its name or URI on its server. */
  original: string;
  /** With its server's prefix, which is how filters, overrides and switches know it. */
  prefixed: string;
  server: string;
  /** Each namespace through which it is reached. */
  namespaces: string[];
  pin: Record<string, unknown>;
}

/** By the name or URI that a client uses. What is there but may not be used holds the reason. */
export type Shelf<Item> = Map<string, Entry<Item> | CutoverError>;

/** All that one caller sees of one endpoint. Listing, calling, searching and REST all go by it, and by nothing else. */
export interface Table {
  tools: Shelf<Tool>;
  prompts: Shelf<Prompt>;
  resources: Shelf<Resource>;
  resourceTemplates: Shelf<Template>;
}

export interface Sight {
  paths: readonly Path[];
  /** Those that the profile or a switch has closed. Their pins still hold, or closing one would widen a tool. */
  closed?: readonly Path[];
  offerOf(server: string): Offer;
  /** `offerOf` gives only some of a server's tools, so a pin may be for one of the others. */
  partial?: true;
  profile: Filter | undefined;
  off: ReadonlySet<string>;
  /** This endpoint. */
  hop: string;
}

/** How one kind of item is named. Only a name takes a prefix: a URI stays as it is, since results refer to it. */
const KEYS = { tools: 'name', prompts: 'name', resources: 'uri', resourceTemplates: 'uriTemplate' } as const;

export function tableOf(sight: Sight): Table {
  const shelves = Object.keys(KEYS).map((kind) => [kind, shelfOf(kind as keyof Offer, sight)]);
  return Object.fromEntries(shelves);
}

export function itemsOf<Item>(shelf: Shelf<Item>): Item[] {
  return [...shelf.values()].flatMap((entry) => (entry instanceof CutoverError ? [] : [entry.item]));
}

/** Whether a caller may reach something through this path. `names` are all that it goes by, such as before and after overrides. */
export function admits({ profile, off }: Pick<Sight, 'profile' | 'off'>, path: Path, ...names: string[]): boolean {
  return (
    passes(path.settings, ...names) &&
    (!profile || passes(profile, ...names)) &&
    !names.some((name) => off.has(`tool/${name}`))
  );
}

function shelfOf(kind: keyof Offer, sight: Sight): Shelf<object> {
  const key = KEYS[kind];
  const reached = new Map<string, { item: object; original: string; prefixed: string; paths: Path[] }>();
  for (const path of sight.paths) {
    for (const item of sight.offerOf(path.server)[kind]) {
      const original = (item as Record<string, unknown> | null)?.[key];
      if (typeof original !== 'string') continue;
      const identity = `${ownerOf(path.server)}/${original}`;
      const known = reached.get(identity) ?? { item, original, prefixed: path.prefix + original, paths: [] };
      reached.set(identity, known);
      known.paths.push(path);
    }
  }

  const shelf: Shelf<object> = new Map();
  const strays = new Map(
    kind === 'tools' && !sight.partial ? sight.paths.map((path) => [path, strayPin(path, sight)]) : [],
  );
  for (const { item, original, prefixed, paths: all } of reached.values()) {
    const closed = sight.closed?.filter(({ server }) => all.some((path) => ownerOf(path.server) === ownerOf(server)));
    const override = kind === 'tools' ? merged(all, closed ?? [], prefixed) : undefined;
    const name = key === 'name' ? (override?.name ?? shortened(prefixed)) : original;
    const paths = all.filter((path) => admits(sight, path, prefixed, key === 'name' ? name : prefixed));
    if (!paths[0]) continue;
    const route = routeOf(item);
    const shown = override ? overridden(item as Tool, override) : item;
    const namespaces = [...new Set(paths.map(({ namespace }) => namespace))];
    const entry = {
      item: { ...shown, [key]: name },
      original,
      prefixed,
      server: paths[0].server,
      namespaces,
      pin: override?.pin ?? {},
    };
    const other = shelf.get(name);
    const stray = all.map((path) => strays.get(path)).find(Boolean);
    // What comes back round is our own again, and must not displace that.
    if (route.includes(sight.hop))
      shelf.set(name, other ?? loop([sight.hop, ...route.slice(0, route.indexOf(sight.hop) + 1)]));
    else if (stray) shelf.set(name, stray);
    else
      shelf.set(
        name,
        !other || (other instanceof CutoverError && other.code === 'loop') ? entry : collision(name, other, entry),
      );
  }
  return shelf;
}

/** The configuration was checked, so no two of these disagree. */
function merged(open: readonly Path[], closed: readonly Path[], prefixed: string): Override | undefined {
  const overridesIn = (paths: readonly Path[]): Override[] =>
    paths.flatMap(({ settings: { tools } }) => (Object.hasOwn(tools, prefixed) ? (tools[prefixed] as Override) : []));
  const overrides = [...overridesIn(open), ...overridesIn(closed).map(({ pin }) => ({ pin, annotations: {} }))];
  if (overrides.length === 0) return undefined;
  const all = (key: 'annotations' | 'pin'): Override['pin'] => Object.assign({}, ...overrides.map((one) => one[key]));
  return Object.assign({}, ...overrides, { annotations: all('annotations'), pin: all('pin') });
}

function overridden(tool: Tool, { description, annotations, pin }: Override): Tool {
  return {
    ...withoutArguments(tool, Object.keys(pin)),
    ...(description !== undefined && { description }),
    ...(Object.keys(annotations).length > 0 && { annotations: { ...tool.annotations, ...annotations } }),
  };
}

/** Neither wins: a server could otherwise take over another's calls by adding a tool. */
export function collision(name: string, earlier: Entry<object> | CutoverError, later: Entry<object>): CutoverError {
  if (earlier instanceof CutoverError) return earlier;
  const both = [earlier, later].map(({ original, server }) => `${original} of ${server}`).join(' and ');
  return new CutoverError(
    'conflict',
    `"${name}" would be both ${both}, so it is neither.`,
    'Rename or exclude one, or change a prefix.',
  );
}
