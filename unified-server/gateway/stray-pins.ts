import { CutoverError } from '../../core/errors.ts';
import type { Tool } from '../mcp/tool-source.ts';
import type { Path, Sight } from './table.ts';

/**
 * Why a server's tools are withheld from a namespace, if a pin there names a tool or an argument that is not there.
 * After a slip or a rename on the server, the argument would otherwise be the caller's to set.
 */
export function strayPin(path: Path, { paths, offerOf }: Pick<Sight, 'paths' | 'offerOf'>): CutoverError | undefined {
  const siblings = paths.filter(({ namespace }) => namespace === path.namespace);
  // A server that is off or has not listed yet may be the one that has the tool.
  const allKnown = path.settings.servers.every(
    (server) => siblings.some((one) => one.server === server) && offerOf(server).tools.length > 0,
  );
  for (const [name, { pin }] of Object.entries(path.settings.tools)) {
    if (Object.keys(pin).length === 0 || !name.startsWith(path.prefix)) continue;
    const owners = siblings.filter(({ prefix }) => name.startsWith(prefix));
    const isOf = ({ server, prefix }: Path): Tool | undefined =>
      offerOf(server).tools.find((tool) => prefix + tool.name === name);
    const tool = isOf(path);
    const argument = tool && Object.keys(pin).find((key) => !takes(tool, key));
    const isMissing = !owners.some(isOf) && (allKnown || (path.prefix !== '' && owners.length === 1));
    if (argument === undefined && !isMissing) continue;
    const message = `${path.server} is withheld: the namespace ${path.namespace} pins ${argument ? `"${argument}" of ` : ''}${name}, which it does not have.`;
    return new CutoverError('unavailable', message, 'Correct or remove that pin.');
  }
  return undefined;
}

function takes({ inputSchema: { properties, additionalProperties } }: Tool, argument: string): boolean {
  return (
    !properties ||
    Object.keys(properties).length === 0 ||
    Object.hasOwn(properties, argument) ||
    Boolean(additionalProperties)
  );
}
