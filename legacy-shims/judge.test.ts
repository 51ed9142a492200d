import { describe, expect, test } from 'vitest';
import { rulingOn } from '../parity/ruling.ts';
import { waiverSchema } from '../parity/waivers/waiver.ts';
import { onCleanup } from '../testing/cleanup.ts';
import { textResult } from '../unified-server/mcp/tool-source.ts';
import { Judge } from './judge.ts';
import { serverPostgres } from './presets/server-postgres.ts';

const waivers = (serverPostgres.losses ?? []).map(({ name }) =>
  waiverSchema.parse({ name, owner: 'team', reason: 'known', expires: '2030-01-01', cells: { loss: name } }),
);

/** A thousand rows whose column `v` holds this JSON. */
function run(cell: string) {
  const rows = Array.from({ length: 1000 }, (_, id) => `{"id":${id},"v":${cell}}`);
  return { ms: 1, answer: { result: textResult(`[${rows}]`), outcome: 'ok', columnTypes: new Map([['v', 'float8']]) } };
}

function hearing(legacy: string, candidate: string, again = true): any {
  const call = { tool: 'query', arguments: { sql: 'table t' } };
  const legacyAgain = again ? run(legacy).answer : undefined;
  const found = { legacy: run(legacy), candidate: run(candidate), legacyAgain, volatile: [] };
  const stamp = { shim: 'old', build: 'b', configuration: 'c' };
  return { call, logged: call, found, waivers, now: 0, stamp, source: 'shadow', plants: true };
}

describe('a large answer', () => {
  const open = () => {
    const judge = new Judge('old', { preset: 'server-postgres' });
    onCleanup(() => judge.close());
    return judge;
  };

  test('gets the ruling on its thread that it would get here, exact numbers and column types included', async () => {
    const judge = open();
    const hearings = [
      hearing('1', '1'),
      hearing('null', '"NaN"'),
      hearing('9007199254740993', '9007199254740995'),
      hearing('1', '2', false),
    ];
    const rulings = await Promise.all(hearings.map((one) => judge.rule(one)));
    expect(rulings.map((ruling) => ruling?.event.verdict)).toEqual(['match', 'waived', 'mismatch', undefined]);
    expect(rulings).toEqual(hearings.map((one) => rulingOn(one, serverPostgres)));
  });

  test('lets other work go on meanwhile, and one failure costs one comparison', async () => {
    const judge = open();
    await expect(judge.rule({ ...hearing('1', '1'), waivers: null })).rejects.toThrow();
    const meanwhile = new Promise((resolve) => setImmediate(resolve, 'other work'));
    const ruling = judge.rule(hearing('1', '1'));
    expect(await Promise.race([ruling, meanwhile])).toBe('other work');
    expect((await ruling)?.event.verdict).toBe('match');
  });
});
