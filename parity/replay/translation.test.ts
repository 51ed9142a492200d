import { expect, test } from 'vitest';
import { presets } from '../../legacy-shims/presets/index.ts';
import { CallCheck } from '../call-check.ts';
import { Translation } from './translation.ts';

const tool = (name: string, argument: string): any => ({
  name,
  inputSchema: { type: 'object', properties: { [argument]: {} } },
});

test("a query goes to the preset's own tool, unless it needs an argument that this lacks", () => {
  const tools = [tool('execute_sql', 'sql')];
  const translation = new Translation(tools, { format: presets.toolbox, offered: new CallCheck(tools) });
  expect(translation.of({ tool: 'query', arguments: { sql: 'select 1', params: [] } })).toEqual({
    call: { tool: 'execute_sql', arguments: { sql: 'select 1' } },
  });
  expect(translation.of({ tool: 'query', arguments: { sql: 'select $1', params: [1] } }).settled?.reason).toBe(
    'no_legacy_argument',
  );
});

test('a renamed tool is called by its old names, and never in the place of its namesake', () => {
  const tools = [tool('sample_rows', 'tabela')];
  const renamed = { sample_rows: { tool: 'describe_table', arguments: { tabela: 'table' } } };
  const translation = new Translation(tools, { format: presets.default, offered: new CallCheck(tools) }, renamed);
  expect(translation.of({ tool: 'describe_table', arguments: { table: 't' } })).toEqual({
    call: { tool: 'sample_rows', arguments: { tabela: 't' } },
  });
  expect(translation.of({ tool: 'sample_rows', arguments: {} }).settled?.reason).toBe('no_legacy_tool');
});
