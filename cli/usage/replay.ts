import type { Command } from 'commander';
import { type Finish, repeated, withReportFormats } from '../action.ts';

export function addReplayCommand(parity: Command, finish: Finish): void {
  const command = withReportFormats(parity.command('replay'))
    .description('Send reads to both sides, from the log or from a file, and compare the answers')
    .argument('[name]', 'a legacy server of the configuration')
    .option('--concurrency <count>', 'calls that each side runs at once (default: 4, or up to 64 with --workers)')
    .option('--rate <count>', 'calls begun a second, at most')
    .option('--call <digest>', 'only the call whose digest starts so')
    .optionsGroup('With a name:')
    .option('--since <time>', 'only calls since then: a length such as 7d, or an ISO date or time')
    .option('--resume', 'go on with the replay that was interrupted')
    .option('--generate', "top up tools that have too few samples with calls made from the product's schema")
    .option('--workers', 'hand the calls to `cutover parity worker` processes, through NATS')
    .optionsGroup('For any two servers, with no configuration:')
    .option('--calls <file>', 'one {"tool", "arguments"} a line')
    .option('--legacy <target>', 'a URL or a command line')
    .option('--candidate <target>', 'a URL or a command line')
    .option('--preset <name>', "the servers' tool names and result format")
    .option('--waivers <file>', 'differences that are accepted')
    .option('--allow-function <name>', 'send SQL that calls this function', repeated)
    .option('--allow-tool <name>', 'send calls of this tool, though it is not marked read-only', repeated);
  for (const side of ['legacy', 'candidate']) {
    command
      .option(`--${side}-header <name=variable>`, 'send a header, with the value of an environment variable', repeated)
      .option(`--${side}-env <name[=variable]>`, 'pass an environment variable on to the command', repeated);
  }
  finish(
    command.optionsGroup('Options:'),
    'parity replay shop-db\n  cutover parity replay --calls calls.jsonl --legacy "node old.js" --candidate http://127.0.0.1:3000/mcp',
    async () => (await import('../commands/replay.ts')).replayCommand,
  );
  finish(
    parity
      .command('worker')
      .description('Compare the calls of `parity replay --workers`, until stopped')
      .argument('<name>', 'a legacy server of the configuration')
      .option('--concurrency <count>', 'calls compared at once (default: 4)'),
    'parity worker shop-db',
    async () => (await import('../commands/worker.ts')).workerCommand,
  );
}
