import { toolNames } from '../tools/groups.ts';
import { BUILT_IN, builtInNames, type GatewayConfig, prefixOf } from './config.ts';
import { MAX_NAME_LENGTH, shortened } from './names.ts';
import { NOTHING } from './offer.ts';
import type { Provider } from './provider.ts';
import type { Path } from './table.ts';

/** A namespace's or a profile's `exclude`, with the servers that it may be meant for. */
interface Exclusion {
  /** Such as `namespace dev`. */
  owner: string;
  exclude: readonly string[];
  servers: readonly string[];
}

/** Those that apply to one caller of one endpoint. A profile holds on every endpoint, so any server may be meant. */
export function exclusionsOf(config: GatewayConfig, paths: readonly Path[], profile: string | undefined): Exclusion[] {
  const namespaces = new Map(paths.map(({ namespace, settings }) => [namespace, settings]));
  const own = profile === undefined ? undefined : config.profiles.get(profile);
  return [
    ...[...namespaces].map(([name, { exclude, servers }]) => ({ owner: `namespace ${name}`, exclude, servers })),
    { owner: `profile ${profile}`, exclude: own?.exclude ?? [], servers: [...config.servers.keys(), BUILT_IN] },
  ];
}

/**
 * A sentence for each exact name that is known to hide nothing. After a slip or a rename on the server, what was meant
 * to be hidden is visible.
 */
export function strayExcludes(
  config: GatewayConfig,
  { owner, exclude, servers }: Exclusion,
  providers: ReadonlyMap<string, Provider>,
): string[] {
  const mayHave = (server: string, name: string): boolean => {
    if (builtInNames.includes(server)) return toolNames(config.extensions?.tools).includes(name);
    const prefix = prefixOf(config, server);
    const provider = providers.get(server);
    // Until it has listed, it may have any name with its prefix, and a shortened name may have lost part of that.
    if (!provider || provider.starting || provider.error || provider.offer === NOTHING)
      return name.startsWith(prefix) || name.length === MAX_NAME_LENGTH;
    const { tools, prompts } = provider.offer;
    return [...tools, ...prompts].some((item) => [prefix + item.name, shortened(prefix + item.name)].includes(name));
  };
  const renamedTo = (name: string): string[] =>
    [...config.namespaces.values()].flatMap(({ tools }) =>
      Object.keys(tools).filter((key) => tools[key]?.name === name),
    );

  return (
    exclude
      // A server may have resources that it does not list, so a URI cannot be checked.
      .filter((name) => !/[*:]/.test(name))
      .filter((name) => ![name, ...renamedTo(name)].some((one) => servers.some((server) => mayHave(server, one))))
      .map((name) => `The ${owner} excludes ${name}, which is no tool or prompt of its servers, so that hides nothing.`)
  );
}
