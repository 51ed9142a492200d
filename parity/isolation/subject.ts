import type { Client, ClientConfig } from 'pg';
import type { Answer, Tool, ToolCall } from '../../unified-server/mcp/tool-source.ts';

export interface Place {
  product: string;
  instance: string;
}

/** One instance of one product, as the configuration describes it. */
export interface Target extends Place {
  /** Opens a connection by its URL, past the server's pools. */
  connect(settings: ClientConfig): Promise<Client>;
  /** `["*"]` is every schema. */
  schemas: readonly string[];
  /** Bare names in lower case: the tables that are denied, and those with a denied column. */
  deniedTables: readonly string[];
  partlyDeniedTables: readonly string[];
  /** How long the server lets a statement run. */
  timeoutMs: number;
}

/** One MCP session with the server under test. */
export interface Session {
  listTools(context: { signal: AbortSignal }): Promise<Tool[]>;
  /** Never rejects: a failure is an answer too. */
  callTool(call: ToolCall, context: { signal: AbortSignal }): Promise<Answer>;
  close(): Promise<void>;
}

/** What is checked: a server, and the databases that it should be serving. */
export interface Subject {
  targets: readonly Target[];
  /** What the tools call their `product` and `instance` arguments. */
  argumentNames: Place;
  /** Opens a session whose token has these grants and no scope. */
  openSession(grants: readonly string[]): Promise<Session>;
}

export function nameOf({ product, instance }: Place): string {
  return `${product}/${instance}`;
}
