import { checklistOf } from '../../decommission/checklist.ts';
import { nextStep } from '../../decommission/next-step.ts';
import { Routes } from '../../legacy-shims/routes.ts';
import { openCatalogue } from '../catalogue.ts';
import { openGate } from '../gate.ts';
import type { Invocation, Report } from '../invocation.ts';
import { openRuntime } from '../runtime.ts';
import { printable } from '../table.ts';

export async function status(invocation: Invocation): Promise<Report> {
  const runtime = await openRuntime(invocation);
  const routes = new Routes(runtime.state, runtime.log);
  const builtIn = openCatalogue(runtime);
  const migrations = [];
  for (const name of runtime.config.legacy.keys()) {
    const setting = routes.settingOf(name);
    const migration = await openGate(runtime, name, builtIn).decide((given) => {
      const { criteria } = checklistOf(given);
      return {
        name,
        stage: setting.retired ? 'retired' : setting.mode,
        blocking: criteria.filter((criterion) => criterion.status !== 'pass').map(({ id }) => id),
        lowered: criteria.filter(({ lowered }) => lowered).map(({ id }) => id),
        next: nextStep(setting, criteria, given),
      };
    });
    migrations.push(migration);
  }

  const sections = migrations.map(({ name, stage, blocking, lowered, next }) => {
    const lines = [
      `${name}: ${stage}`,
      blocking.length > 0 && stage !== 'retired' && `  Blocked by: ${blocking.join(', ')}`,
      lowered.length > 0 && `  Weaker than the default: ${lowered.join(', ')}`,
      stage !== 'retired' && `  ${next.reason}`,
      next.command && `  Next: ${next.command}`,
    ];
    return lines.flatMap((line) => (line ? printable(line) : [])).join('\n');
  });
  const none = "No legacy server is configured. `cutover import FILE` makes a configuration from a client's.";
  return { json: { migrations }, text: sections.join('\n\n') || none };
}
