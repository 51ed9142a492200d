import type { Command } from 'commander';
import type { Finish } from '../action.ts';

export function addMigrationCommands(program: Command, finish: Finish): void {
  finish(
    program
      .command('route')
      .description("Set a shim's mode, from its next call on")
      .argument('<name>', 'a legacy server of the configuration')
      .argument('<mode>', 'legacy, shadow or unified'),
    'route shop-db shadow',
    async () => (await import('../commands/route.ts')).route,
  );

  const parity = program.command('parity').description('Gather evidence that Cutover answers as the legacy servers do');
  finish(
    parity
      .command('names')
      .description('Compare the tools and arguments that callers use with what we offer')
      .argument('[name]', 'one legacy server (default: all)'),
    'parity names shop-db',
    async () => (await import('../commands/names.ts')).names,
  );
  finish(
    parity
      .command('replay')
      .description('Send the logged reads of a shim to both sides, and compare the answers')
      .argument('<name>', 'a legacy server of the configuration'),
    'parity replay shop-db',
    async () => (await import('../commands/replay.ts')).replayShim,
  );
}
