import { cancelled } from '../../core/errors.ts';
import type { Chapter } from '../demo/chapter.ts';
import { type Stage, setStage } from '../demo/stage.ts';
import { story } from '../demo/story.ts';
import { type Invocation, untilAborted } from '../invocation.ts';
import { withProgress } from '../progress.ts';
import { create } from './token.ts';

export async function demo(invocation: Invocation<{ once?: boolean }>): Promise<undefined> {
  const { options, stdout, stderr, signal } = invocation;
  const figures = {};
  const tell = ({ lines, json }: Chapter): void => {
    if (signal.aborted) throw cancelled();
    Object.assign(figures, json);
    if (!options.json) stdout.write(`${lines.join('\n')}\n\n`);
  };

  stderr.write('Starting three embedded databases and their legacy servers…\n');
  const stage = await withProgress(invocation, 'Databases', 3, (progress) => setStage(invocation, () => progress()));
  const products = stage.shims.map(({ product }) => `${product.name} (schema ${product.schema})`).join(', ');
  tell({
    json: { log: stage.log },
    lines: [`One server now stands in front of a legacy server for each of: ${products}.`, `Log: ${stage.log}.`],
  });
  for await (const chapter of story(stage, invocation)) tell(chapter);
  if (!options.once) tell(await invitation(stage));
  if (options.json) stdout.write(`${JSON.stringify(figures, null, 2)}\n`);
  if (!options.once) await untilAborted(signal);
}

async function invitation(stage: Stage): Promise<Chapter> {
  const { token } = await stage.command<{ token: string }>(create, [], {
    name: 'you',
    grant: ['*/*'],
    scope: ['operator'],
  });
  const mcpServers = {
    cutover: { type: 'http', url: `${stage.url}/mcp`, headers: { Authorization: `Bearer ${token}` } },
  };
  return {
    json: { console: { url: `${stage.url}/console`, token }, mcpServers, config: stage.configFile },
    lines: [
      `It is still running. Review it at ${stage.url}/console, with this operator token:`,
      `  ${token}`,
      'Or paste this into an MCP client:',
      `  ${JSON.stringify({ mcpServers })}`,
      `Other commands take --config ${stage.configFile}. Ctrl-C stops everything.`,
    ],
  };
}
