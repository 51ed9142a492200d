import { CallCheck } from '../parity/call-check.ts';
import type { Sides } from '../parity/trial.ts';
import type { Answer, CallContext, Tool, ToolCall, ToolSource } from '../unified-server/mcp/tool-source.ts';
import type { Upstream } from '../unified-server/mcp/upstream.ts';
import type { ArgumentNames } from '../unified-server/tools/argument-names.ts';
import type { LegacyConfig } from './config.ts';
import { oldTokenPrincipal } from './old-token.ts';
import { Pinned } from './pinned.ts';
import { type OwnPresets, presetOf } from './presets/index.ts';
import type { Preset } from './presets/preset.ts';
import { asToolAnswer, RESOURCE_READ, resourceReadTool } from './requests.ts';

export interface PairingOptions {
  name: string;
  entry: LegacyConfig;
  legacy: Upstream;
  builtIn: ToolSource;
  argumentNames: ArgumentNames;
  ownPresets: OwnPresets;
}

/** A legacy server, and our tools dressed as it. */
export class Pairing {
  readonly name: string;
  readonly entry: LegacyConfig;
  readonly preset: Preset;
  readonly legacy: Upstream;
  readonly unified: ToolSource;
  readonly #pinned: ToolSource;

  constructor({ name, entry, legacy, builtIn, argumentNames, ownPresets }: PairingOptions) {
    this.name = name;
    this.entry = entry;
    this.preset = presetOf(name, entry, ownPresets);
    this.legacy = legacy;
    this.#pinned = new Pinned(builtIn, entry, argumentNames);
    this.unified = this.preset.present(this.#pinned, entry);
  }

  /** What the holder of the old token is offered in `unified`. No database is asked. */
  async offeredTools(): Promise<Tool[]> {
    const tools = await this.unified.listTools(this.#context(new AbortController().signal));
    return this.preset.comparableResource ? [...tools, resourceReadTool] : tools;
  }

  async sides(): Promise<Sides> {
    return {
      format: this.preset,
      offered: new CallCheck(await this.offeredTools()),
      legacy: (call, signal) => this.#ask(this.legacy, call, signal),
      candidate: (call, signal) => this.#ask(this.unified, call, signal),
      guard: (sql, signal) => this.#pinned.callTool({ tool: 'check_query', arguments: { sql } }, this.#context(signal)),
    };
  }

  async #ask(source: ToolSource, call: ToolCall, signal: AbortSignal): Promise<Answer> {
    const { comparableResource } = this.preset;
    const context = this.#context(signal);
    if (call.tool !== RESOURCE_READ || !comparableResource || !source.request) return source.callTool(call, context);
    return asToolAnswer(
      await source.request({ method: call.tool, params: call.arguments }, context),
      comparableResource,
    );
  }

  /** Comparisons have the old token's rights under a name of their own, so they take no caller's place in a queue. */
  #context(signal: AbortSignal): CallContext {
    const principal = oldTokenPrincipal(this.name, this.entry);
    return { principal: { ...principal, name: `parity/${this.name}`, harness: true }, signal };
  }
}
