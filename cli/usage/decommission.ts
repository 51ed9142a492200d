import { type Command, Option } from 'commander';
import { type Finish, repeated, withReportFormats } from '../action.ts';

export function addDecommissionCommands(program: Command, finish: Finish): void {
  const decommission = program
    .command('decommission')
    .description('Decide whether a legacy server can be switched off');
  const step = (name: string, description: string): Command =>
    decommission.command(name).description(description).argument('<name>', 'a legacy server of the configuration');
  const steps = () => import('../commands/decommission.ts');

  finish(
    withReportFormats(step('check', 'Judge each retirement criterion by the event log')),
    'decommission check shop-db',
    async () => (await steps()).check,
  );
  finish(
    step('attest', 'Vouch for what no machine can check, as the operator whose token is in CUTOVER_TOKEN')
      .argument('<item>', "bypass, coverage, names, parity, tool:NAME or one of the team's own items")
      .option('--note <text>', 'what was done'),
    'decommission attest shop-db bypass --note "Rotated both"',
    async () => (await steps()).attest,
  );
  finish(
    step('approve', 'Approve the evidence, as the operator whose token is in CUTOVER_TOKEN').option(
      '--evidence <digest>',
      'approve only if the evidence is still this, as `check` printed it',
    ),
    'decommission approve shop-db',
    async () => (await steps()).approve,
  );
  finish(
    step('retire', 'Stop the legacy server and write the dossier, if every criterion passes'),
    'decommission retire shop-db',
    async () => (await steps()).retire,
  );
  finish(
    withReportFormats(decommission.command('verify'))
      .description("Compute a dossier's decision again. It needs no configuration")
      .argument('<dossier>', 'the JSON file that `retire` wrote')
      .argument('<log>', 'the output of `log export`')
      .option('--extension <file>', 'a module whose preset or criteria the decision used (repeatable)', repeated),
    'decommission verify shop-db.json events.jsonl',
    async () => (await import('../commands/verify.ts')).verify,
  );
  finish(
    step('brownout', 'Refuse calls in announced windows, to find forgotten callers. Without options, show who called')
      .option('--for <time>', 'how long each window lasts, such as 30m')
      .option('--at <time>', 'when one starts, such as 2027-04-01T09:00Z (repeatable; default: now)', repeated)
      .option('--replacement <text>', 'what callers are told to use instead')
      .addOption(new Option('--end', 'end it now').conflicts(['for', 'at', 'replacement'])),
    'decommission brownout shop-db --for 30m --replacement https://mcp.example/mcp',
    async () => (await import('../commands/brownout.ts')).brownout,
  );
}
