import type { Command } from 'commander';
import type { Finish } from '../action.ts';

export function addMigrationCommands(program: Command, _finish: Finish): void {
  program.command('parity').description('Gather evidence that Cutover answers as the legacy servers do');
}
