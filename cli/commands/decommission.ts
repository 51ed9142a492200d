import { checklistFor } from '../checklist.ts';
import type { Invocation, Report } from '../invocation.ts';
import { openRuntime } from '../runtime.ts';
import { table } from '../table.ts';

export async function check(invocation: Invocation): Promise<Report> {
  const [name = ''] = invocation.args;
  const checklist = await checklistFor(await openRuntime(invocation), name);
  const lines = table(checklist.criteria.map(({ id, status, detail }) => [status, id, detail]));
  const text = `${name} is ${checklist.ready ? 'ready' : 'not ready'} to retire.\n${lines}`;
  return { json: checklist, text, holds: checklist.ready };
}
