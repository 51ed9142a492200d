import { tableOfColumns } from '../../parity/format.ts';
import type { Preset } from './preset.ts';

/** A server with our own tool names and result format. */
export const defaultPreset: Preset = {
  statementOf: ({ tool, arguments: { sql, params } }) =>
    typeof sql === 'string'
      ? { sql, params: Array.isArray(params) ? params : [], returnsRows: tool === 'query' }
      : undefined,
  tableOf: tableOfColumns,
  present: (pinned) => pinned,
};
