import { shimEndpoint } from '../../parity/usage.ts';
import { builtInNames } from '../../unified-server/gateway/config.ts';
import { unused } from '../unused-name.ts';
import { addressIn, environmentOf } from './address.ts';
import type { ClientEntry } from './client-file.ts';
import { knownServer, mentionsPostgres } from './known-servers.ts';
import type { Variables } from './variables.ts';

/** The endpoint, and its one namespace, that has every server without a preset. */
const GATEWAY = 'all';

export interface Plan {
  config: object;
  /** By the name of each of the client's new entries, the endpoint that it serves. */
  endpoints: Map<string, string>;
  /** What became of each entry. */
  outcomes: { entry: string; became: string }[];
  notes: string[];
}

/** `folder` stands in for the project of an entry that has none. */
export function planFor(entries: readonly ClientEntry[], folder: string, variables: Variables): Plan {
  const [products, legacy, servers] = [new Map<string, object>(), new Map<string, object>(), new Map<string, object>()];
  const plan: Plan = { config: {}, endpoints: new Map(), outcomes: [], notes: [] };
  const names = new Set<string>();
  const clientNames = new Set(entries.filter(reasonToKeep).map(({ name }) => name));
  const productByUrl = new Map<string, string>();

  function add(entry: ClientEntry): string {
    const reason = reasonToKeep(entry);
    if (reason) return `nothing, since ${reason}: keep it`;
    const workspace = entry.workspace ?? folder;
    const known = entry.disabled ? undefined : knownServer(entry, environmentOf(entry, workspace));
    const plain = plainNameOf(entry.name);
    const name = unused(!known && builtInNames.includes(plain) ? `${plain}-server` : plain, names);
    const url = known && variables.written(known.url, { label: `${name}_url`, secret: true, workspace });
    const address = addressIn(entry, name, workspace, variables);
    if (!url) {
      servers.set(name, {
        ...address,
        transport: entry.type === 'sse' ? 'sse' : undefined,
        enabled: entry.disabled ? false : undefined,
      });
      if (mentionsPostgres(entry) && !entry.disabled)
        plan.notes.push(
          `${name} uses Postgres, but has no preset. To replace it, move it to \`legacy\` with a \`mapping\`.`,
        );
      return `the gateway's server ${name}${entry.disabled ? ', switched off' : ''}`;
    }
    const product = productByUrl.get(url) ?? name;
    productByUrl.set(url, product);
    // The old server could read every schema, and its callers may have.
    products.set(product, { schemas: ['*'], instances: { default: { url } } });
    legacy.set(name, { preset: known.preset, ...address, product });
    plan.endpoints.set(unused(entry.name, clientNames), shimEndpoint(name));
    return `the shim ${name} (${known.preset}), for the product ${product}`;
  }

  for (const entry of entries) plan.outcomes.push({ entry: entry.name, became: add(entry) });
  const gateway = servers.size > 0 && {
    servers,
    namespaces: { [GATEWAY]: { servers: [...servers.keys()] } },
    endpoints: { [GATEWAY]: { namespaces: [GATEWAY] } },
  };
  if (gateway) plan.endpoints.set(unused('cutover', clientNames), GATEWAY);
  return { ...plan, config: { ...(legacy.size > 0 && { products, legacy }), ...gateway } };
}

/** Why an entry must stay with the client. */
function reasonToKeep(entry: ClientEntry): string | undefined {
  if (isCutover(entry)) return 'it is Cutover';
  if (entry.sandboxEnabled) return 'Cutover would run it without its sandbox';
  if (entry.oauth || entry.auth) return 'the client signs in to it';
  if (entry.headersHelper) return 'the client computes its headers';
  if (entry.type === 'ws' || /^(?!https?:)\w+:\/\//i.test(entry.url ?? '')) return 'Cutover lacks its transport';
  return undefined;
}

function isCutover({ command = '', args }: ClientEntry): boolean {
  const program = [command, ...args][args.findIndex((word) => word === 'serve' || word === 'connect')] ?? '';
  return /(^|[\\/])(mcp-)?cutover(@|(\.cmd)?$|[\\/]dist[\\/])/.test(program);
}

function plainNameOf(name: string): string {
  const plain = name.normalize().replace(/[^\p{L}\p{M}\p{N}_.-]+/gu, '-');
  return plain.replace(/^[^\p{L}\p{N}]+|-+$/gu, '').slice(0, 90) || 'server';
}
