import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import { type CutoverError, type ErrorCode, type Outcome, toCutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import type { Mode } from '../../streams/events.ts';
import type { Principal } from '../access/principal.ts';
import type { Backchannel } from './backchannel.ts';
import type { Trace } from './trace.ts';

export type { CallToolResult, Tool };

export interface ToolCall {
  tool: string;
  arguments: Record<string, unknown>;
}

export function toolCallOf({ name, arguments: given }: Record<string, unknown>): ToolCall {
  return { tool: typeof name === 'string' ? name : '', arguments: isObject(given) ? given : {} };
}

/** Who is calling. The client's name and address are for reports and canaries, never for authorisation. */
export interface Caller {
  principal: Principal;
  client?: string;
  address?: string;
  trace?: Trace;
}

export interface CallContext extends Caller {
  signal: AbortSignal;
  /** The gateways' endpoints that the call has passed, the first first. Set only where a Cutover sent it. */
  via?: readonly string[];
  /** Unset where the caller can be neither told nor asked anything before its answer. */
  back?: Backchannel;
  /** With `resources/subscribe`: the subscription lasts until this is aborted. */
  held?: AbortSignal;
  /** Awaited before a call changes anything, so that the log has it even if the process dies. */
  announce?(target: TargetName): Promise<void>;
  /** Replaces the product's limits on rows and bytes. Only code in this process can set it. */
  ceiling?: { maxRows: number; maxBytes: number };
}

export interface TargetName {
  product: string;
  /** Unset where a refused call named none. */
  instance?: string;
}

/** A result, with what the log needs to know about it. */
export interface Answer<Result = CallToolResult> {
  result: Result;
  outcome: Outcome;
  code?: ErrorCode;
  /** Set where the caller should get a JSON-RPC error instead, as from a server that we stand in for. */
  protocolError?: { code: number; message: string; data?: unknown };
  target?: TargetName;
  /** Which of the gateway's servers it went to. */
  server?: string;
  /** The tool's, as it is listed. */
  outputSchema?: Tool['outputSchema'];
  /** The call to log, where the one that came only carried it. */
  call?: ToolCall;
  /** Postgres's type of each column, by name, where the result's own format has no place for them. */
  columnTypes?: ReadonlyMap<string, string>;
  route?: { mode: Mode; side: 'legacy' | 'unified' };
}

/** A request other than listing or calling tools, such as `resources/read`. */
export interface OtherRequest {
  method: string;
  params: Record<string, unknown>;
}

/** A notification that belongs to no request, such as `notifications/tools/list_changed`. */
export interface Notice {
  method: string;
  params?: Record<string, unknown>;
  /** The name of the one token that may hear it. */
  only?: string;
}

/** In `_meta`, between one Cutover and the next: `CallContext.via`. */
export const VIA_KEY = 'cutover/via';

/** Anything that offers tools: the built-in catalogue, another server, a shim. */
export interface ToolSource {
  listTools(context: CallContext): Promise<Tool[]>;
  /** Never rejects: a failure is an answer too. */
  callTool(call: ToolCall, context: CallContext): Promise<Answer>;
  /** Present where the source may offer resources or prompts. Never rejects. */
  request?(request: OtherRequest, context: CallContext): Promise<Answer<Record<string, unknown>>>;
  /** Present where it has notices. They go on until the function returned is called. */
  listen?(principal: Principal, listener: (notice: Notice) => void): () => void;
  /** Present where calls are logged. Is told of a request that was refused before `callTool` or `request`. */
  refused?(request: OtherRequest, context: CallContext, reason: CutoverError): Promise<void>;
}

export function textResult(text: string): CallToolResult {
  return { content: [{ type: 'text', text }] };
}

export function failure(thrown: unknown): Answer {
  const error = toCutoverError(thrown);
  return { result: { ...textResult(JSON.stringify(error)), isError: true }, outcome: error.outcome, code: error.code };
}

/** The text of a result's first content block, if it is text. */
export function firstText(result: CallToolResult): string | undefined {
  const block = result.content?.[0];
  // Other servers' answers pass unchecked, and some put the value itself where its text belongs.
  return block?.type === 'text' && typeof block.text === 'string' ? block.text : undefined;
}

/** The context of a call that Cutover's own checks make. */
export function harnessContext(signal: AbortSignal = new AbortController().signal): CallContext {
  return { principal: { name: 'harness', grants: ['*/*'], scopes: [], endpoints: [], harness: true }, signal };
}
