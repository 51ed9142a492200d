import type { Command } from 'commander';
import { type Finish, withReportFormats } from '../action.ts';

export function addIsolationCommand(program: Command, finish: Finish): void {
  const parity = program.commands.find((command) => command.name() === 'parity') as Command;
  finish(
    withReportFormats(parity.command('isolation'))
      .description("Check, on the configured databases, that no product's call gets another's answer")
      .option('--seed <number>', 'repeat the sequences of an earlier run')
      .option('--runs <count>', 'random sequences, on top of those that cover every pair (default: 10)')
      .option('--url <url>', 'check this running server instead of starting one'),
    'parity isolation --url http://127.0.0.1:8787/mcp',
    async () => (await import('../commands/isolation.ts')).isolation,
  );
}
