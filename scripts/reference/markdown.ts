export function page(title: string, ...blocks: string[]): string {
  const notice = '<!-- Written by `npm run docs` from the code and scripts/reference/. Edit those, not this page. -->';
  return `${[`# ${title}`, notice, ...blocks.map((block) => block.trim()).filter(Boolean)].join('\n\n')}\n`;
}

export function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|').replaceAll('\n', ' ')).join(' | ')} |`;
  return rows.length === 0 ? '' : [line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n');
}

export function code(text: string): string {
  return `\`${text}\``;
}
