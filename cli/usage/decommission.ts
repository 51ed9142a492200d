import type { Command } from 'commander';
import type { Finish } from '../action.ts';

export function addDecommissionCommands(program: Command, finish: Finish): void {
  const decommission = program
    .command('decommission')
    .description('Decide whether a legacy server can be switched off');
  finish(
    decommission
      .command('check')
      .description('Judge each retirement criterion by the event log')
      .argument('<name>', 'a legacy server of the configuration'),
    'decommission check shop-db',
    async () => (await import('../commands/decommission.ts')).check,
  );
}
