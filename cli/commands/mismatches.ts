import { counted, moment } from '../../core/words.ts';
import { openMismatches } from '../../decommission/open-mismatches.ts';
import { reproduceCommand } from '../../parity/mismatches.ts';
import { waiversIn } from '../../parity/waivers/file.ts';
import { expiresAt } from '../../parity/waivers/waiver.ts';
import { openGate } from '../gate.ts';
import type { Invocation, Report } from '../invocation.ts';
import { describeGroup } from '../mismatch-text.ts';
import { openRuntime } from '../runtime.ts';
import { waiverSource } from '../shims.ts';

export async function mismatches(invocation: Invocation): Promise<Report> {
  const [name = ''] = invocation.args;
  const runtime = await openRuntime(invocation);
  const groups = await openMismatches(openGate(runtime, name), runtime.state);
  const expired = waiversIn(waiverSource(runtime.config, name)).filter((waiver) => expiresAt(waiver) <= Date.now());
  const open = groups.reduce((sum, { members }) => sum + members.length, 0);

  const json = {
    open,
    groups: groups.map((group) => {
      const { members, ...cause } = group;
      const calls = members.map(({ event }) => event.call);
      return {
        ...cause,
        calls,
        excerpt: members[0].excerpt,
        reproduce: reproduceCommand(name, members[0].event.call),
      };
    }),
    expired: expired.map(({ name, owner, expires }) => ({ name, owner, expires })),
  };
  const summary = `${counted(open, 'call is', 'calls are')} open, with ${counted(groups.length, 'cause')}`;
  const text = [
    `${name}: ${open > 0 ? summary : 'no mismatch is open'}`,
    ...groups.map((group) => describeGroup(group, reproduceCommand(name, group.members[0].event.call))),
    ...expired.map(
      (waiver) => `The waiver ${waiver.name} expired at ${moment(expiresAt(waiver))}, and waives nothing.`,
    ),
    ...(open > 0
      ? [`Fix each cause, or draft a waiver: cutover parity waive ${name} ID --owner … --reason … --expires 90d`]
      : []),
  ];
  return { json, text: text.join('\n\n'), holds: open === 0 };
}
