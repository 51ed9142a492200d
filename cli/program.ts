import { Command, CommanderError } from 'commander';
import { version } from '../core/build.ts';
import { toCutoverError } from '../core/errors.ts';
import { hideByLook } from '../core/secrets.ts';
import { Shutdown } from '../core/shutdown.ts';
import type { Finish, Handler } from './action.ts';
import type { Invocation, Terminal } from './invocation.ts';
import { formatOf, prepareOutput, writeReport } from './report-output.ts';
import { addConnectCommand } from './usage/connect.ts';
import { addDecommissionCommands } from './usage/decommission.ts';
import { addIsolationCommand } from './usage/isolation.ts';
import { addMigrationCommands } from './usage/migration.ts';
import { addSavedCommands } from './usage/saved.ts';
import { addServerCommands } from './usage/server.ts';
import { addSetupCommands } from './usage/setup.ts';
import { addWaiverCommands } from './usage/waivers.ts';

const HOLDS = 0;
const DOES_NOT_HOLD = 1;
const COULD_NOT_RUN = 2;

/** Runs one command line, and returns its exit status. */
export async function run(argv: readonly string[], terminal: Terminal): Promise<number> {
  let status = HOLDS;
  const program = new Command('cutover')
    .description('Replaces many MCP servers with one, and proves that the old ones can be switched off.')
    .version(version)
    .addHelpText('after', '\nExit status: 0 holds, 1 does not hold, 2 could not run.')
    .exitOverride()
    .configureOutput({
      writeOut: (text) => terminal.stdout.write(text),
      writeErr: (text) => terminal.stderr.write(hideByLook(text)),
    });

  const illustrated = new Set<Command>();
  const finish: Finish = (command, example, load) => {
    // A group of commands shows the example of its first.
    for (let one = command; one.parent && !illustrated.has(one); one = one.parent)
      illustrated.add(one.addHelpText('after', `\nExample:\n  cutover ${example}`));
    command
      .option('--config <file>', 'the configuration (default: cutover.yaml)')
      .option('--json', 'print the result as JSON')
      .action(async () => {
        const invocation = { ...terminal, args: command.args, options: command.opts(), shutdown: new Shutdown() };
        status = await execute(load, invocation);
      });
  };
  addSetupCommands(program, finish);
  addServerCommands(program, finish);
  addConnectCommand(program, finish);
  addSavedCommands(program, finish);
  addMigrationCommands(program, finish);
  addIsolationCommand(program, finish);
  addWaiverCommands(program, finish);
  addDecommissionCommands(program, finish);

  try {
    await program.parseAsync(argv, { from: 'user' });
    return status;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? HOLDS : COULD_NOT_RUN;
    throw error;
  }
}

async function execute(load: () => Promise<Handler>, invocation: Invocation): Promise<number> {
  const { stderr, shutdown } = invocation;
  try {
    await prepareOutput(invocation);
    const report = await (await load())(invocation).finally(() => shutdown.close());
    if (report) await writeReport(report, invocation);
    return report?.holds === false ? DOES_NOT_HOLD : HOLDS;
  } catch (thrown) {
    const error = toCutoverError(thrown);
    const detail = error.code === 'internal' && thrown instanceof Error ? `${thrown.stack}\n` : '';
    stderr.write(
      hideByLook(
        formatOf(invocation) === 'json' ? `${JSON.stringify(error)}\n` : `${error.message}\n${error.hint}\n${detail}`,
      ),
    );
    return COULD_NOT_RUN;
  }
}
