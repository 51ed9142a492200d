import { CutoverError, toCutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import type { Answer, CallContext, CallToolResult, ToolCall } from '../mcp/tool-source.ts';
import type { Content, FileValue } from './content.ts';
import { diskError } from './disk.ts';
import type { Marks } from './marks.ts';

/** In a result's `_meta`: the outputs that a gateway holds for the caller. */
export const FILES_KEY = 'cutover/files';
const MAX_FILES_A_CALL = 1000;

/** Where a path stands in a call. `index` is 0 unless the argument is a list. */
export interface Slot {
  argument: string;
  index: number;
}

/** The caller's side of one hop: a gateway's store, or the user's folders. */
export interface Near {
  input(given: string): Promise<Content>;
  output(given: string): Promise<{ name: string; save(content: Content): Promise<FileValue | undefined> }>;
}

/** The tool's side of one hop, for one call: a private folder, or the next gateway. */
export interface Far {
  /** Each gives the value that the argument takes there. */
  input(content: Content): Promise<string>;
  output(slot: Slot, name: string): Promise<string>;
  /** What the tool wrote, and what the result calls it. */
  written(slot: Slot, result: CallToolResult): Promise<{ content: Content; called: string } | undefined>;
  /** A text without whatever else would show this side's paths. */
  hide?(text: string): string;
}

/** One call's files, one hop on. */
export class Shipment {
  readonly #far: Far;
  readonly #outputs: { slot: Slot; given: string; target: Awaited<ReturnType<Near['output']>> }[] = [];
  /** The caller's word for each of the far side's. */
  readonly #names = new Map<string, string>();
  /** As the far side gets it. */
  readonly call: ToolCall;

  private constructor(call: ToolCall, far: Far) {
    this.call = { ...call, arguments: { ...call.arguments } };
    this.#far = far;
  }

  static async send(call: ToolCall, marks: Marks, near: Near, far: Far): Promise<Shipment> {
    const shipment = new Shipment(call, far);
    // Every path is checked before any byte moves.
    const inputs = [];
    for (const { given, ...slot } of pathsIn(call, marks)) {
      if (marks.get(slot.argument) === 'input') inputs.push({ slot, given, content: await near.input(given) });
      else shipment.#outputs.push({ slot, given, target: await near.output(given) });
    }
    for (const { slot, given, content } of inputs) {
      const value = await far.input(content);
      shipment.#pass(slot, value);
      shipment.#names.set(value, given);
    }
    for (const { slot, target } of shipment.#outputs) shipment.#pass(slot, await far.output(slot, target.name));
    return shipment;
  }

  /** Brings the outputs of a finished call back. */
  async receive(answer: Answer): Promise<Answer> {
    const kept: (Slot & { file: FileValue })[] = [];
    for (const { slot, given, target } of answer.outcome === 'ok' ? this.#outputs : []) {
      try {
        const written = await this.#far.written(slot, answer.result);
        const file = written && (await target.save(written.content));
        if (written) this.#names.set(written.called, file?.uri ?? given);
        if (file) kept.push({ ...slot, file });
      } catch (thrown) {
        const { code, message, hint } = toCutoverError(diskError(thrown));
        throw new CutoverError(
          code,
          `The tool ran, but its output "${slot.argument}" was not delivered. ${message}`,
          hint,
        );
      }
    }
    const result = withFiles(this.translate(withoutFiles(answer.result)), kept);
    return { ...answer, result, protocolError: this.translate(answer.protocolError) };
  }

  /** Progress, log messages and questions can name a path too. */
  translating(context: CallContext): CallContext {
    const { back } = context;
    if (!back) return context;
    const { caller, capabilities, logLevel, params, modern, retry } = back;
    return {
      ...context,
      back: {
        caller,
        capabilities,
        logLevel,
        params,
        modern,
        retry,
        notify: (notice) => back.notify(this.translate(notice)),
        ask: (question, signal) => back.ask(this.translate(question), signal),
      },
    };
  }

  translate<Value>(value: Value): Value {
    return mapText(value, (text) => {
      let named = text;
      for (const [theirs, ours] of this.#names) named = named.replaceAll(theirs, () => ours);
      return this.#far.hide?.(named) ?? named;
    }) as Value;
  }

  #pass({ argument, index }: Slot, value: string): void {
    const known = this.call.arguments[argument];
    this.call.arguments[argument] = Array.isArray(known) ? known.with(index, value) : value;
  }
}

function pathsIn(call: ToolCall, marks: Marks): (Slot & { given: string })[] {
  const paths = [...marks.keys()].flatMap((argument) => {
    const value = Object.hasOwn(call.arguments, argument) ? call.arguments[argument] : undefined;
    return [value ?? []].flat().map((given, index) => {
      if (typeof given === 'string') return { argument, index, given };
      const hint = 'Pass a string, or a list of strings.';
      throw new CutoverError('invalid_arguments', `"${argument}" names a file, and this is not a string.`, hint);
    });
  });
  if (paths.length <= MAX_FILES_A_CALL) return paths;
  throw new CutoverError('too_large', `A call may name at most ${MAX_FILES_A_CALL} files.`, 'Make several calls.');
}

function mapText(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((member) => mapText(member, change));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [change(key), mapText(member, change)]));
}

function withoutFiles(result: CallToolResult): CallToolResult {
  if (!result._meta?.[FILES_KEY]) return result;
  const { _meta: all, ...rest } = result;
  const { [FILES_KEY]: _, ...meta } = all;
  return Object.keys(meta).length > 0 ? { ...rest, _meta: meta } : rest;
}

/** A model reads no `_meta`, so an output that the content does not mention gets a line there. */
function withFiles(result: CallToolResult, files: (Slot & { file: FileValue })[]): CallToolResult {
  if (files.length === 0) return result;
  const { content = [] } = result;
  const lines = files
    .filter(({ file }) => !content.some((block) => block.type === 'text' && block.text.includes(file.uri)))
    .map(({ argument, file }) => ({ type: 'text' as const, text: `The output "${argument}" is at ${file.uri}` }));
  return { ...result, content: [...content, ...lines], _meta: { ...result._meta, [FILES_KEY]: files } };
}
