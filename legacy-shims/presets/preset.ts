import type { Format } from '../../parity/format.ts';
import type { ToolSource } from '../../unified-server/mcp/tool-source.ts';

/** What a preset may need from the legacy server's entry. */
export interface OldServer {
  product: string;
  args?: readonly string[];
  resourceBase?: string;
}

/** One kind of legacy server: how to read its calls and answers, and how to answer in its place. */
export interface Preset extends Format {
  /** Our tools as that server's callers know them. `pinned` already has its product and instance. */
  present(pinned: ToolSource, server: OldServer): ToolSource;
  /** Set where it serves resources. Takes from a resource's text what the server does not promise, such as an order. */
  comparableResource?(text: string): string;
}
