import type { z } from 'zod';
import { canonicalJson } from '../../core/json.ts';
import { choiceFor } from '../../core/words.ts';
import { builtInNames, type GatewayConfig, namespaceOf, type Override, ownerOf, prefixOf } from './config.ts';

type Report = (path: PropertyKey[], message: string) => void;

/** Checks what the schema of one entry cannot: that names refer to something, and that overrides agree. */
export function checkGateway(config: Omit<GatewayConfig, 'extensions'>, context: z.RefinementCtx): void {
  const report: Report = (path, message) => context.addIssue({ code: 'custom', path, message });
  const references = (section: 'servers' | 'namespaces', path: PropertyKey[], names: readonly string[] = []): void => {
    const known = [...config[section].keys(), ...builtInNames];
    for (const [index, name] of names.entries()) {
      if (!known.includes(name))
        report([...path, section, index], `"${name}" is not under \`${section}\`. ${choiceFor(name, known)}`);
    }
  };

  for (const section of ['servers', 'namespaces'] as const) {
    for (const name of builtInNames)
      if (config[section].has(name)) report([section, name], 'is built in. Choose another name');
  }
  for (const [name, namespace] of config.namespaces) {
    references('servers', ['namespaces', name], namespace.servers);
    // A slip here would leave open what was meant to be hidden or pinned.
    const prefixes = namespace.servers.map((server) => prefixOf(config, server));
    const stray = (written: string): boolean =>
      !prefixes.some(
        (prefix) =>
          written.startsWith(prefix) || (written.includes('*') && prefix.startsWith(written.split('*')[0] as string)),
      );
    const message = `names none of this namespace's servers. It must start with one of: ${prefixes.join(', ')}`;
    for (const tool of Object.keys(namespace.tools).filter(stray)) report(['namespaces', name, 'tools', tool], message);
    for (const tool of Object.keys(namespace.tools).filter((one) => one.includes('*')))
      report(['namespaces', name, 'tools', tool], "must be one tool's name, not a pattern");
    for (const key of ['include', 'exclude'] as const) {
      for (const [index, written] of (namespace[key] ?? []).entries())
        if (stray(written)) report(['namespaces', name, key, index], message);
    }
  }
  const renames = [...config.namespaces.values()].flatMap(({ tools }) => Object.values(tools).map(({ name }) => name));
  const prefixes = [...config.servers.keys()].map((server) => prefixOf(config, server));
  for (const [name, profile] of config.profiles) {
    references('namespaces', ['profiles', name], profile.namespaces);
    for (const [index, written] of profile.exclude.entries()) {
      // No built-in tool has the separator, so this is meant for one of the servers.
      if (
        /^[^*]*__/.test(written) &&
        !renames.includes(written) &&
        !prefixes.some((prefix) => written.startsWith(prefix))
      )
        report(
          ['profiles', name, 'exclude', index],
          `names no server. It must start with one of: ${prefixes.join(', ')}`,
        );
    }
  }
  for (const [name, endpoint] of config.endpoints) {
    references('namespaces', ['endpoints', name], endpoint.namespaces);
    checkOverrides(config, name, endpoint.namespaces, report);
  }
}

function checkOverrides(config: GatewayConfig, endpoint: string, namespaces: readonly string[], report: Report): void {
  const settings = new Map<string, { value: string; namespace: string }>();
  const renamed = new Map<string, string>();
  for (const namespace of namespaces) {
    const { enabled, servers, tools } = namespaceOf(config, namespace);
    for (const [tool, override] of enabled ? Object.entries(tools) : []) {
      // Servers that share a prefix may each have a tool of this name.
      const owners = [...new Set(servers.filter((server) => tool.startsWith(prefixOf(config, server))).map(ownerOf))];
      const here = ['namespaces', namespace, 'tools', tool];
      for (const [path, value] of settingsIn(override)) {
        const keys = owners.map((owner) => JSON.stringify([owner, tool, path]));
        const own = { value: canonicalJson(value), namespace };
        const earlier = keys.map((key) => settings.get(key) ?? own).find((one) => one.value !== own.value);
        for (const key of keys) if (!settings.has(key)) settings.set(key, own);
        if (earlier) {
          report(
            [...here, ...path],
            `conflicts with the namespace ${earlier.namespace}, and the endpoint ${endpoint} has both`,
          );
        }
      }
      if (override.name === undefined) continue;
      const other = renamed.get(override.name) ?? tool;
      renamed.set(override.name, other);
      if (other !== tool)
        report([...here, 'name'], `is also the new name of ${other}, and the endpoint ${endpoint} has both`);
    }
  }
}

function settingsIn({ annotations, pin, ...texts }: Override): [path: string[], value: unknown][] {
  const under = (parent: string[], values: object): [string[], unknown][] =>
    Object.entries(values).map(([key, value]) => [[...parent, key], value]);
  return [...under([], texts), ...under(['annotations'], annotations), ...under(['pin'], pin)];
}
