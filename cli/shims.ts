import { join } from 'node:path';
import { buildDigest } from '../core/build.ts';
import { digestOf } from '../core/digest.ts';
import { messageOf } from '../core/errors.ts';
import { Brownouts } from '../legacy-shims/brownouts.ts';
import { entryDigest } from '../legacy-shims/entry-digest.ts';
import { Judge } from '../legacy-shims/judge.ts';
import { Pairing } from '../legacy-shims/pairing.ts';
import { presetOf } from '../legacy-shims/presets/index.ts';
import { Routes } from '../legacy-shims/routes.ts';
import { Shadow } from '../legacy-shims/shadow.ts';
import { Shim } from '../legacy-shims/shim.ts';
import { Bench, type BenchOptions } from '../parity/bench.ts';
import { configurationOf } from '../parity/configuration.ts';
import type { Sides } from '../parity/trial.ts';
import { followWaivers, type WaiverSource, waiversIn } from '../parity/waivers/file.ts';
import { rulesDigest, type Waiver } from '../parity/waivers/waiver.ts';
import type { Stamp } from '../streams/events.ts';
import { addressOf } from '../unified-server/mcp/address.ts';
import type { ToolSource } from '../unified-server/mcp/tool-source.ts';
import { Upstream } from '../unified-server/mcp/upstream.ts';
import { targetDigests } from '../unified-server/postgres/config.ts';
import { type Config, legacyEntry } from './config.ts';
import type { Runtime } from './runtime.ts';

export function waiverSource(config: Config, name: string): WaiverSource {
  const { losses } = presetOf(name, legacyEntry(config, name), config.extensions.presets);
  return { path: join(config.baseDir, 'waivers.yaml'), shim: name, losses };
}

/** What evidence about a shim is gathered on. A change elsewhere in the configuration leaves it as it is. */
export function stampOf(
  config: Config,
  name: string,
  waivers: readonly Waiver[] = waiversIn(waiverSource(config, name)),
): Stamp {
  // Thresholds change what the evidence is worth, not what it shows.
  const { criteria: _, ...entry } = legacyEntry(config, name);
  const target = targetDigests(config)[`${entry.product}/${entry.instance}`];
  const configuration = configurationOf(digestOf([entryDigest(entry), target]), rulesDigest(waivers));
  return { shim: name, build: buildDigest(config.extensions.files), configuration };
}

/** Nothing is started or connected until the first call. */
export function openPairing({ config, shutdown }: Runtime, name: string, builtIn: ToolSource): Pairing {
  const entry = legacyEntry(config, name);
  const legacy = shutdown.own(new Upstream(`the legacy server ${name}`, addressOf(entry, config.baseDir)));
  const { argumentNames, extensions } = config;
  return new Pairing({ name, entry, legacy, builtIn, argumentNames, ownPresets: extensions.presets });
}

/** Compares and records for a configured shim, by its waivers as the file has them at each call. */
export function openBench(
  runtime: Runtime,
  name: string,
  sides: Sides,
  waivers = followedWaivers(runtime, name),
  rule?: BenchOptions['rule'],
): Bench {
  const { config, log, state, secrets } = runtime;
  const { product, instance } = legacyEntry(config, name);
  const stamps = new WeakMap<readonly Waiver[], Stamp>();
  function stamp(rules: readonly Waiver[]): Stamp {
    if (!stamps.has(rules)) stamps.set(rules, stampOf(config, name, rules));
    return stamps.get(rules) as Stamp;
  }
  return new Bench({ sides, waivers, rule, record: { log, state, secrets, target: { product, instance }, stamp } });
}

export function followedWaivers({ config, logger }: Runtime, name: string): () => readonly Waiver[] {
  return followWaivers(waiverSource(config, name), (error) =>
    logger.error({ shim: name }, `The waivers stay as they were. ${messageOf(error)}`),
  );
}

export function openShim(runtime: Runtime, name: string, builtIn: ToolSource): Shim {
  const { state, log, logger, shutdown } = runtime;
  const pairing = openPairing(runtime, name, builtIn);
  const waivers = followedWaivers(runtime, name);
  const judge = shutdown.own(new Judge(name, pairing.entry, runtime.config.extensions.presets));
  const bench = async (): Promise<Bench> =>
    openBench(runtime, name, await pairing.sides(), waivers, (hearing) => judge.rule(hearing));
  const shadow = shutdown.own(new Shadow({ shim: name, openBench: bench, log, logger }));
  return shutdown.own(new Shim(pairing, new Routes(state, log), shadow, new Brownouts(state, log)));
}
