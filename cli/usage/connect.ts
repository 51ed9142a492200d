import type { Command } from 'commander';
import { type Finish, repeated } from '../action.ts';

export function addConnectCommand(program: Command, finish: Finish): void {
  finish(
    program
      .command('connect')
      .description('Serve a remote endpoint on stdio, with the token in CUTOVER_TOKEN')
      .argument('<url>', 'its Streamable HTTP address')
      .option('--allow <folder>', 'where file arguments may be read from and written to (repeatable)', repeated),
    'connect https://gateway.example/mcp/work --allow ~/Documents',
    async () => (await import('../commands/connect.ts')).connect,
  );
}
