import type { Command } from 'commander';
import type { Finish } from '../action.ts';

export function addWaiverCommands(program: Command, finish: Finish): void {
  const parity = program.commands.find((command) => command.name() === 'parity') as Command;
  finish(
    parity
      .command('mismatches')
      .description('List the open mismatches by cause, each with an excerpt and a command that reproduces it')
      .argument('<name>', 'a legacy server of the configuration'),
    'parity mismatches shop-db',
    async () => (await import('../commands/mismatches.ts')).mismatches,
  );
  finish(
    parity
      .command('waive')
      .description("Draft a waiver from a mismatch, or accept the preset's ready-made ones")
      .argument('<name>', 'a legacy server of the configuration')
      .argument('[mismatch]', 'the id of a group, from `parity mismatches`')
      .option('--owner <owner>', 'who answers for it')
      .option('--reason <text>', 'why the difference is acceptable')
      .option('--expires <when>', 'a date, or a length of time such as 90d')
      .option('--name <name>', 'what to call it')
      .option('--exact', "cover only this group's calls, which closes those that cannot be replayed")
      .option('--write', 'add the draft to waivers.yaml')
      .option('--preset', "write the preset's waivers for its server's known losses, or renew them")
      .option(
        '--time-zone <zone>',
        "that of the legacy server's process (default: as accepted before, or this machine's)",
      )
      .option('--apply', 'after an edit by hand, close the recorded mismatches that the file predicts'),
    'parity waive shop-db 3fa91c07 --owner data-team --reason "Legacy refuses OFFSET" --expires 90d --write',
    async () => (await import('../commands/waive.ts')).waive,
  );
}
