import type { Checklist } from '../../decommission/checklist.ts';
import { blockedReport, criteriaReport } from '../checklist-report.ts';
import { openGate, operatorOf } from '../gate.ts';
import type { Invocation, Report } from '../invocation.ts';
import { openRuntime } from '../runtime.ts';
import { printable } from '../table.ts';

export async function check(invocation: Invocation): Promise<Report> {
  const [name = ''] = invocation.args;
  const checklist = await openGate(await openRuntime(invocation), name).checklist();
  return criteriaReport(readiness(name, checklist), checklist.criteria, checklist, checklist.ready);
}

export async function attest(invocation: Invocation<{ note?: string }>): Promise<Report> {
  const [shim = '', item = ''] = invocation.args;
  const runtime = await openRuntime(invocation);
  const operator = operatorOf(runtime, invocation);
  await openGate(runtime, shim).attest(operator, item, invocation.options.note);
  return {
    json: { shim, item, operator: operator.name },
    text: printable(`${operator.name} attested ${item} for ${shim}.`),
  };
}

export async function approve(invocation: Invocation<{ evidence?: string }>): Promise<Report> {
  const [name = ''] = invocation.args;
  const runtime = await openRuntime(invocation);
  const approved = (checklist: Checklist): Report =>
    criteriaReport(`Approved. ${readiness(name, checklist)}`, checklist.criteria, checklist, true);
  return openGate(runtime, name)
    .approve(operatorOf(runtime, invocation), invocation.options.evidence)
    .then(approved, blockedReport);
}

export async function retire(invocation: Invocation): Promise<Report> {
  const [name = ''] = invocation.args;
  const runtime = await openRuntime(invocation);
  const operator = invocation.environment.CUTOVER_TOKEN ? operatorOf(runtime, invocation) : undefined;
  return openGate(runtime, name)
    .retire(operator)
    .then(({ dossier: { ready, evidence, criteria }, files }) => {
      const summary = `${name} is retired, and its URL answers from the unified server. \`cutover route ${name} legacy\` brings it back.`;
      return criteriaReport(
        [summary, ...files.map((file) => `Dossier: ${file}`)].join('\n'),
        criteria,
        { ready, evidence, criteria, files },
        true,
      );
    }, blockedReport);
}

function readiness(name: string, { ready, evidence }: Checklist): string {
  return `${name} is ${ready ? 'ready' : 'not ready'} to retire, on the evidence ${evidence.slice(0, 12)}.`;
}
