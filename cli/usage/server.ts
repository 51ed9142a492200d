import type { Command } from 'commander';
import { type Finish, repeated } from '../action.ts';

export function addServerCommands(program: Command, finish: Finish): void {
  finish(
    program
      .command('serve')
      .description('Serve MCP over HTTP, or over stdio')
      .argument('[url]', 'with --stdio, one database to serve without a configuration')
      .option('--stdio', 'serve one client on stdin and stdout')
      .option('--endpoint <name>', 'serve only this endpoint, such as legacy/shop-db'),
    'serve --stdio postgres://reader@localhost/shop',
    async () => (await import('../commands/serve.ts')).serve,
  );

  finish(
    program
      .command('demo')
      .description('Rehearse a whole migration on embedded databases, and stay up')
      .option('--once', 'stop at the end of the rehearsal'),
    'demo --once',
    async () => (await import('../commands/demo.ts')).demo,
  );

  const token = program.command('token').description('Manage the tokens that clients present');
  const tokens = () => import('../commands/token.ts');
  finish(
    token
      .command('create')
      .description('Print a new token, once')
      .requiredOption('--name <name>', 'the caller, as the log will show it')
      .option('--grant <product/instance>', 'what it may read; shop/* is every instance (repeatable)', repeated)
      .option('--scope <scope>', 'admin or operator (repeatable)', repeated)
      .option('--endpoint <name>', 'what it opens instead of /mcp; /mcp names that too (repeatable)', repeated)
      .option('--profile <name>', 'narrows what it sees on those endpoints')
      .option('--expires <time>', 'how long it lasts, such as 90d')
      .option('--replace', 'a new token for the same caller: it keeps what the name owns, and the old one stops'),
    'token create --name nightly-report --grant shop/prod --expires 90d',
    async () => (await tokens()).create,
  );
  finish(token.command('list').description('List tokens'), 'token list', async () => (await tokens()).list);
  finish(
    token.command('revoke').description('Revoke a token at once').argument('<name>'),
    'token revoke nightly-report',
    async () => (await tokens()).revoke,
  );

  finish(
    program
      .command('switch')
      .description("Switch one of the gateway's namespaces, servers or tools, from the next call on")
      .argument('<kind>', 'namespace, server or tool')
      .argument('<name>', 'for a tool, with its prefix')
      .argument('<position>', 'on or off'),
    'switch tool notes__delete off',
    async () => (await import('../commands/switch.ts')).flip,
  );

  const log = program.command('log').description('Read the event log, as JSON Lines');
  const logs = () => import('../commands/log.ts');
  finish(
    log.command('export').description('Print every event'),
    'log export > events.jsonl',
    async () => (await logs()).exportLog,
  );
  finish(
    log.command('tail').description('Print the last ten events, then each as it happens'),
    'log tail',
    async () => (await logs()).tail,
  );
}
