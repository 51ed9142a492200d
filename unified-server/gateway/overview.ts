import { setTimeout as sleep } from 'node:timers/promises';
import { CutoverError } from '../../core/errors.ts';
import { Secrets } from '../../core/secrets.ts';
import { shortened } from '../../core/words.ts';
import { ROOT_ENDPOINT } from '../access/principal.ts';
import type { CallContext, Tool } from '../mcp/tool-source.ts';
import { BUILT_IN, builtInNames, type GatewayConfig, namespaceOf, OWN_GROUP, ownerOf, prefixOf } from './config.ts';
import type { Gateway } from './gateway.ts';
import { routeOf } from './hops.ts';
import { NOTHING } from './offer.ts';
import type { Switchable } from './switches.ts';
import { admits, itemsOf, type Path, tableOf } from './table.ts';
import type { Overview, Position, ServerNode, ToolNode } from './tree.ts';
import type { View } from './view.ts';

/** A server that takes longer shows as starting. */
const PATIENCE_MS = 600;
const MAX_DESCRIPTION_LENGTH = 300;

/** The gateway as a tree, with what is switched off. It starts the servers that a listing would start. */
export async function overviewOf(gateway: Gateway, caller: CallContext): Promise<Overview> {
  const context = { ...caller, principal: { ...caller.principal, profile: undefined } };
  const viewsNow = (): [string, View][] =>
    [...gateway.config.endpoints.keys(), ROOT_ENDPOINT].map((name) => [name, gateway.viewFor(name, context.principal)]);
  await Promise.race([
    Promise.all(viewsNow().map(([, view]) => view.awake({ ...context, via: [view.sight.hop] }))),
    sleep(PATIENCE_MS, undefined, { ref: false }),
  ]);

  // Nothing waits from here on, so the tree is of one configuration and one set of switches.
  const { config } = gateway;
  const off = gateway.switches.off();
  const secrets = secretsOf(config);
  const positionOf = (kind: Switchable, name: string, enabled = true): Position => {
    if (!enabled) return 'disabled';
    return off.has(`${kind}/${name}`) ? 'off' : 'on';
  };

  const serverNode = (view: View, namespace: string, name: string): ServerNode => {
    const server = gateway.servers.get(name);
    const { offer } = gateway.providerOf(name, context.principal);
    const health = server?.health;
    // `postgres` reaches an endpoint as its groups, each of which is a namespace.
    const own = namespace === BUILT_IN ? name : namespace;
    const path = { namespace: own, settings: namespaceOf(config, own), server: name, prefix: prefixOf(config, name) };
    return {
      name,
      position: positionOf('server', name, server?.config.enabled),
      health: health && { status: health.status, error: health.error && secrets.hide(health.error) },
      callers: server?.config.callers && Object.keys(server.config.callers),
      tools: offer.tools
        .flatMap((tool) => toolNode(view, path, tool) ?? [])
        .map((node) => ({ ...node, description: shortened(secrets.hide(node.description), MAX_DESCRIPTION_LENGTH) })),
    };
  };

  const endpoints = viewsNow().map(([endpoint, view]) => ({
    path: endpoint === ROOT_ENDPOINT ? '/mcp' : `/mcp/${endpoint}`,
    listed: itemsOf(view.table.tools).length,
    namespaces: (config.endpoints.get(endpoint)?.namespaces ?? [BUILT_IN]).map((name) => {
      const { enabled, servers } = namespaceOf(config, name);
      return {
        name,
        position: positionOf('namespace', name, enabled),
        servers: (name === BUILT_IN ? builtInNames.slice(1) : servers)
          .filter((server) => server !== OWN_GROUP || config.extensions?.tools.length)
          .map((server) => serverNode(view, name, server)),
      };
    }),
  }));
  const reached = new Set(
    endpoints.flatMap(({ namespaces }) => namespaces.flatMap(({ servers }) => servers.map(({ name }) => name))),
  );
  return {
    endpoints,
    off: [...off].sort().map((key) => {
      const slash = key.indexOf('/');
      return { kind: key.slice(0, slash) as Switchable, name: key.slice(slash + 1) };
    }),
    unreached: [...config.servers.keys()].filter((name) => !reached.has(name)),
  };
}

/** Named by a table of this tool alone with nothing in its way, and judged by the table that callers get. */
function toolNode({ sight, table }: View, path: Path, tool: Tool): ToolNode | undefined {
  const alongside = sight.paths.filter(({ server }) => ownerOf(server) === ownerOf(path.server));
  const [alone] = tableOf({
    paths: [...alongside, { ...path, settings: { ...path.settings, include: undefined, exclude: [] } }],
    offerOf: () => ({ ...NOTHING, tools: [tool] }),
    partial: true,
    profile: undefined,
    off: new Set(),
    hop: '',
  }).tools.values();
  if (!alone || alone instanceof CutoverError) return undefined;

  const { item, prefixed, pin } = alone;
  const passesFilter = admits({ profile: undefined, off: new Set() }, path, prefixed, item.name);
  const isOff = sight.off.has(`tool/${prefixed}`);
  const isOpen = passesFilter && !isOff && alongside.some(({ namespace }) => namespace === path.namespace);
  const served = table.tools.get(item.name);
  const looping = routeOf(tool).includes(sight.hop) ? 'It leads back to this endpoint.' : undefined;
  const refusal = served instanceof CutoverError ? `${served.message} ${served.hint}` : looping;
  const switched = isOff ? 'off' : 'on';
  return {
    name: item.name,
    prefixed,
    description: item.description ?? '',
    pins: Object.keys(pin),
    position: passesFilter ? switched : 'disabled',
    listed: isOpen && served !== undefined && refusal === undefined,
    withheld: isOpen ? refusal : undefined,
  };
}

/** A server may repeat whatever it was given, under any name, in its errors and descriptions. */
function secretsOf({ servers, namespaces }: GatewayConfig): Secrets {
  const given = [...servers.values()].map(({ command: _command, cwd: _cwd, prefix: _prefix, ...rest }) => {
    const url = rest.url === undefined ? undefined : new URL(rest.url);
    return [rest, url && [url.href, ...url.searchParams.values()]];
  });
  const pins = [...namespaces.values()].map(({ tools }) => Object.values(tools).map(({ pin }) => pin));
  const secrets = new Secrets();
  for (const text of textsIn([given, pins])) secrets.add(text);
  return secrets;
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value, value.replace(/^(Bearer|Basic) +/i, '')];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
