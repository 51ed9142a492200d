import { setTimeout as sleep } from 'node:timers/promises';
import { describeDuration } from '../../core/clock.ts';
import type { Checklist, Judged } from '../../decommission/checklist.ts';
import { approve, attest, check, retire } from '../commands/decommission.ts';
import { route } from '../commands/route.ts';
import { create } from '../commands/token.ts';
import type { Invocation } from '../invocation.ts';
import { drive } from './callers.ts';
import type { Chapter } from './chapter.ts';
import { readQueries } from './databases.ts';
import { type DemoShim, QUIET_MS, type Stage } from './stage.ts';

const OPERATORS = ['platform-on-call', 'data-owner'];

/** A command's JSON, which names criteria if they blocked it. */
interface Step {
  criteria?: Judged[];
}

/** Takes one legacy server as far as the gate lets it go. Nothing is forced. */
export async function retirement(stage: Stage, shim: DemoShim, { signal }: Invocation): Promise<Chapter> {
  const { name } = shim;
  const call = (): Promise<void> =>
    drive(stage, { name: 'support-bot', shim, queries: readQueries(shim.product.name, 25) }, signal, () => {});
  const tokens: string[] = [];
  for (const operator of OPERATORS) {
    tokens.push(
      (await stage.command<{ token: string }>(create, [], { name: operator, grant: ['*/*'], scope: ['operator'] }))
        .token,
    );
  }
  const steps: (() => Promise<unknown>)[] = [
    () => stage.command(route, [name, 'unified']),
    call,
    () => stage.command(route, [name, 'legacy']),
    call,
    () => stage.command(route, [name, 'unified']),
    () => stage.command(attest, [name, 'bypass'], { note: 'Rehearsal: the demo rotates nothing' }, tokens[0]),
    call,
    () => sleep(QUIET_MS, undefined, { signal }),
    ...tokens.map((token) => () => stage.command<Step>(approve, [name], {}, token)),
    () => stage.command(retire, [name]),
  ];
  for (const step of steps) {
    const [obstacle] =
      ((await step()) as Step | undefined)?.criteria?.filter(
        ({ id, status }) => status !== 'pass' && id !== 'approval',
      ) ?? [];
    if (obstacle)
      return {
        json: { retired: null },
        lines: [`Retirement: ${name} was stopped by ${obstacle.id}. ${obstacle.detail}`],
      };
  }

  await shim.stopLegacy();
  await call();
  return {
    json: { retired: name },
    lines: [
      `Retirement: ${name} passed the gate to unified, rehearsed a rollback, and was quiet for ${describeDuration(QUIET_MS)} (the`,
      '  default is 35 days). Two operators approved. It is retired and stopped, and its old URL still answers.',
    ],
  };
}

export async function stillBlocked(stage: Stage, shims: readonly DemoShim[]): Promise<Chapter> {
  const lines: string[] = [];
  const checklists: Record<string, Checklist> = {};
  for (const { name } of shims) {
    const checklist = await stage.command<Checklist>(check, [name]);
    const blocking = checklist.criteria.filter(({ status }) => status !== 'pass');
    checklists[name] = checklist;
    lines.push(
      `Checklist: ${name} is ${checklist.ready ? 'ready' : `blocked by ${blocking.map(({ id }) => id).join(', ')}`}.`,
    );
    const first = blocking.find(({ status }) => status === 'fail') ?? blocking[0];
    if (first) lines.push(`  ${first.id}: ${first.detail}`);
  }
  return { json: { checklists }, lines };
}
