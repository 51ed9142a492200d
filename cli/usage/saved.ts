import type { Command } from 'commander';
import type { Finish } from '../action.ts';

export function addSavedCommands(program: Command, finish: Finish): void {
  finish(
    program
      .command('saved')
      .description('Manage saved queries')
      .command('import')
      .description("Carry over a legacy server's saved queries, with their owners: all of them, or none")
      .argument('<file>', 'JSON, JSON Lines or YAML')
      .option('--product <name>', 'for entries that name none (default: the only product)')
      .option('--dry-run', 'check the file, and save nothing'),
    'saved import queries.json --product shop',
    async () => (await import('../commands/saved.ts')).importSaved,
  );
}
