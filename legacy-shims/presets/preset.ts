import type { Format } from '../../parity/format.ts';
import type { ToolSource } from '../../unified-server/mcp/tool-source.ts';

/** One kind of legacy server: how to read its calls and answers, and how to answer in its place. */
export interface Preset extends Format {
  /** Our tools as that server's callers know them. `pinned` already has its product and instance. */
  present(pinned: ToolSource): ToolSource;
}
