import { counted, listed } from '../core/words.ts';
import type { SideExcerpt } from '../parity/excerpts.ts';
import type { MismatchGroup } from '../parity/mismatches.ts';
import { printable, table } from './table.ts';

/** One group, with its first call and an excerpt of both sides. A differing cell is marked `»`. */
export function describeGroup(group: MismatchGroup, reproduce: string): string {
  const { id, tool, verdict, reason, where, expired, members } = group;
  const { event, excerpt } = members[0];
  const heading = `${id}  ${counted(members.length, 'call')} of ${tool}: ${verdict}, ${reason}${where ? ` (${where})` : ''}`;
  const paths = event.differences?.map(({ path }) => path) ?? [];
  const outsideRows = excerpt?.differences.filter(({ columns }) => !columns) ?? [];
  const fields: [label: string, lines: string[]][] = [
    ['call', [excerpt?.arguments ?? `${event.call}, of which no excerpt is kept`]],
    ['path', paths.length > 0 ? [listed(paths)] : []],
    ['differs', outsideRows.map((one) => `${one.path}: ${one.legacy ?? 'nothing'} | ${one.candidate ?? 'nothing'}`)],
    ['legacy', excerpt ? linesOf(excerpt.legacy) : []],
    ['ours', excerpt ? linesOf(excerpt.candidate) : []],
    ['expired', expired.length > 0 ? [`${listed(expired)} would waive this`] : []],
    ['reproduce', [excerpt?.redacted ? 'Not by replay: the log hides part of its arguments' : reproduce]],
  ];
  const body = fields.flatMap(([label, lines]) => lines.map((line, at) => `  ${(at ? '' : label).padEnd(11)}${line}`));
  return [heading, ...body].map(printable).join('\n');
}

function linesOf(side: SideExcerpt | undefined): string[] {
  if (!side) return ['not run'];
  if (side.kind !== 'rows') return [side.kind === 'error' ? `error: ${side.text}` : side.text];
  const rows = side.rows.map(({ at, cells, differing }) => [
    `[${at}]`,
    ...cells.map((cell, index) => (differing.includes(index) ? `»${cell}` : cell)),
  ]);
  return table([[counted(side.rowCount, 'row'), ...side.columns], ...rows]).split('\n');
}
