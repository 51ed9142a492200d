import type { Command } from 'commander';
import { type Finish, repeated, withReportFormats } from '../action.ts';
import { addReplayCommand } from './replay.ts';

export function addMigrationCommands(program: Command, finish: Finish): void {
  finish(
    program
      .command('route')
      .description("Set a shim's mode, from its next call on")
      .argument('<name>', 'a legacy server of the configuration')
      .argument('<mode>', 'legacy, shadow, canary or unified')
      .option('--percent <n>', 'in canary, the share of callers who get our answers (default: 10, or 0 with --caller)')
      .option('--caller <name>', 'in canary, a client name, address or token name that does (repeatable)', repeated)
      .option('--force', 'move whatever the evidence says')
      .option('--reason <text>', 'why it is forced, for the log'),
    'route shop-db shadow',
    async () => (await import('../commands/route.ts')).route,
  );

  const parity = program.command('parity').description('Gather evidence that Cutover answers as the legacy servers do');
  finish(
    withReportFormats(parity.command('names'))
      .description('Compare the tools and arguments that callers use with what we offer')
      .argument('[name]', 'one legacy server (default: all)')
      .option('--used <file>', 'tool names that a caller uses: one a line, or a JSON array', repeated),
    'parity names shop-db',
    async () => (await import('../commands/names.ts')).names,
  );
  addReplayCommand(parity, finish);
}
