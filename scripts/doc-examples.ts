import { readdirSync, readFileSync } from 'node:fs';
import { parseArgsStringToArgv } from 'string-argv';

const PAGES = ['README.md', ...readdirSync('docs').flatMap((file) => (file.endsWith('.md') ? `docs/${file}` : []))];

/** The fenced blocks in one language, each with its file and line. */
export function codeBlocks(language: string, pages = PAGES): { place: string; text: string }[] {
  return pages.flatMap((page) => {
    const markdown = readFileSync(page, 'utf8');
    return [...markdown.matchAll(/^```(\w*)\n(.*?)^```$/gms)]
      .filter((block) => block[1] === language)
      .map((block) => ({
        place: `${page}:${markdown.slice(0, block.index).split('\n').length}`,
        text: block[2] as string,
      }));
  });
}

/** The arguments of each `cutover` command in a shell script. */
export function commandsIn(script: string): string[][] {
  const lines = script.replaceAll('\\\n', ' ').replace(/(^|\s)#.*/g, '');
  const commands = lines.matchAll(/(?:^ *|[(|&;] *|\b(?:npx|exec \S+) )cutover ((?:"[^"]*"|'[^']*'|[^\n|&;>)])*)/gm);
  return [...commands].map(([, words = '']) => parseArgsStringToArgv(words));
}
