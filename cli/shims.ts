import { buildDigest } from '../core/build.ts';
import { digestOf } from '../core/digest.ts';
import { entryDigest } from '../legacy-shims/entry-digest.ts';
import { Pairing } from '../legacy-shims/pairing.ts';
import { Routes } from '../legacy-shims/routes.ts';
import { Shadow } from '../legacy-shims/shadow.ts';
import { Shim } from '../legacy-shims/shim.ts';
import type { Stamp } from '../streams/events.ts';
import { addressOf } from '../unified-server/mcp/address.ts';
import type { ToolSource } from '../unified-server/mcp/tool-source.ts';
import { Upstream } from '../unified-server/mcp/upstream.ts';
import { targetDigests } from '../unified-server/postgres/config.ts';
import { type Config, legacyEntry } from './config.ts';
import type { Runtime } from './runtime.ts';

/** What evidence about a shim is gathered on. A change elsewhere in the configuration leaves it as it is. */
export function stampOf(config: Config, name: string): Stamp {
  // Thresholds change what the evidence is worth, not what it shows.
  const { criteria: _, ...entry } = legacyEntry(config, name);
  const target = targetDigests(config)[`${entry.product}/${entry.instance}`];
  return { shim: name, build: buildDigest(), configuration: digestOf({ entry: entryDigest(entry), target }) };
}

/** Nothing is started or connected until the first call. */
export function openPairing({ config, shutdown }: Runtime, name: string, builtIn: ToolSource): Pairing {
  const entry = legacyEntry(config, name);
  const legacy = shutdown.own(new Upstream(`the legacy server ${name}`, addressOf(entry, config.baseDir)));
  return new Pairing({ name, entry, legacy, builtIn, argumentNames: config.argumentNames });
}

export function openShim(runtime: Runtime, name: string, builtIn: ToolSource): Shim {
  const { config, state, log, secrets, logger, shutdown } = runtime;
  const pairing = openPairing(runtime, name, builtIn);
  const shadow = shutdown.own(new Shadow({ pairing, stamp: stampOf(config, name), log, secrets, logger }));
  return new Shim(pairing, new Routes(state, log), shadow);
}
