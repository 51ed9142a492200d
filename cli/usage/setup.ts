import type { Command } from 'commander';
import type { Finish } from '../action.ts';

export function addSetupCommands(program: Command, finish: Finish): void {
  finish(
    program
      .command('import')
      .description("Write a configuration from an MCP client's, and print the client's new entries")
      .argument('<file>', 'of Claude Desktop, Claude Code, Cursor or VS Code'),
    'import .cursor/mcp.json',
    async () => (await import('../commands/import.ts')).importClient,
  );
  finish(
    program.command('doctor').description('Check the configuration, and every database and server that it names'),
    'doctor',
    async () => (await import('../commands/doctor.ts')).doctor,
  );
  finish(
    program.command('status').description('Show where each migration stands, and what to run next'),
    'status',
    async () => (await import('../commands/status.ts')).status,
  );
}
