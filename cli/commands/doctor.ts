import pLimit from 'p-limit';
import { cancelled } from '../../core/errors.ts';
import { counted } from '../../core/words.ts';
import { Targets } from '../../unified-server/postgres/targets.ts';
import { openCatalogue } from '../catalogue.ts';
import { checkDatabase } from '../doctor/database.ts';
import { type Finding, failed } from '../doctor/finding.ts';
import { checkLegacy, checkServer } from '../doctor/servers.ts';
import { checkEnvFile, checkLog } from '../doctor/storage.ts';
import type { Invocation, Report } from '../invocation.ts';
import { configOf, configPath, openRuntime } from '../runtime.ts';
import { openService } from '../server.ts';
import { table } from '../table.ts';

const AT_ONCE = 8;

export async function doctor(invocation: Invocation): Promise<Report> {
  const findings = await findingsOf(invocation).catch((error) => {
    const finding = failed('configuration', error);
    return finding.message.split('\n').map((message) => ({ ...finding, message }));
  });
  if (invocation.signal.aborted) throw cancelled();
  const [failures = 0, warnings = 0] = ['fail', 'warn'].map(
    (wanted) => findings.filter(({ status }) => status === wanted).length,
  );
  const rows = findings.flatMap((finding) => [
    [finding.status, finding.subject, finding.message],
    ...('fix' in finding ? [['', '', `Fix: ${finding.fix}`]] : []),
  ]);
  return {
    json: { holds: failures === 0, findings },
    text: `${counted(failures, 'failure')} and ${counted(warnings, 'warning')}.\n${table(rows)}`,
    holds: failures === 0,
  };
}

async function findingsOf(invocation: Invocation): Promise<Finding[]> {
  const { signal, shutdown } = invocation;
  const config = configOf(invocation);
  // What the server would log, the findings say.
  const runtime = await openRuntime(invocation, { ...config, logLevel: 'error' });
  const builtIn = openCatalogue(runtime);
  const { gateway } = await openService(runtime, builtIn);
  const checks = [
    () => checkEnvFile(config.baseDir),
    () => checkLog(runtime),
    ...shutdown.own(new Targets(config)).all.map((target) => () => checkDatabase(target, signal)),
    ...[...config.legacy.keys()].map((name) => () => checkLegacy(runtime, name, builtIn, signal)),
    ...[...config.servers.keys()].map((name) => () => checkServer(gateway, name, signal)),
  ];
  const valid: Finding = { subject: 'configuration', status: 'ok', message: `${configPath(invocation)} is valid.` };
  return runtime.secrets.hideIn([valid, ...(await pLimit(AT_ONCE).map(checks, (check) => check())).flat()]);
}
