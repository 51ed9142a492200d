import { Targets } from '../unified-server/postgres/targets.ts';
import { Catalogue } from '../unified-server/tools/catalogue.ts';
import type { Runtime } from './runtime.ts';

/** The built-in tools. Nothing connects until the first call. */
export function openCatalogue(
  { config, state, shutdown, logger }: Runtime,
  defaultProduct?: string,
  targets = new Targets(config),
): Catalogue {
  shutdown.own(targets);
  const { argumentNames, extensions } = config;
  return new Catalogue({ targets, argumentNames, extensions, defaultProduct, state, logger });
}
