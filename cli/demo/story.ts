import { counted } from '../../core/words.ts';
import type { NameRow } from '../../parity/names.ts';
import { callDigest } from '../../parity/shape.ts';
import { verdicts } from '../../streams/events.ts';
import { isolation } from '../commands/isolation.ts';
import { mismatches } from '../commands/mismatches.ts';
import { names } from '../commands/names.ts';
import { replayCommand } from '../commands/replay.ts';
import { route } from '../commands/route.ts';
import { waive } from '../commands/waive.ts';
import type { Invocation } from '../invocation.ts';
import type { IsolationReport } from '../isolation.ts';
import { withProgress } from '../progress.ts';
import { table } from '../table.ts';
import { type DemoCaller, drive, shadowVerdicts } from './callers.ts';
import { type Chapter, tally } from './chapter.ts';
import { pagingQueries, readQueries } from './databases.ts';
import { checkSwapped } from './planted-fault.ts';
import { retirement, stillBlocked } from './retirement.ts';
import type { DemoShim, Stage } from './stage.ts';

/** How many reads and paging queries each product's callers send. */
const TRAFFIC = { shop: [310, 4], outlet: [120, 3], billing: [310, 0] } as const;

export async function* story(stage: Stage, invocation: Invocation): AsyncIterable<Chapter> {
  const [first, ...others] = stage.shims as [DemoShim, ...DemoShim[]];
  const shadowing = await shadow(stage, invocation);
  yield await nameDiff(stage);
  yield shadowing;
  yield await waiver(stage, first);
  yield await separation(stage, invocation);
  yield await retirement(stage, first, invocation);
  yield await stillBlocked(stage, others);
}

async function shadow(stage: Stage, invocation: Invocation): Promise<Chapter> {
  const { signal } = invocation;
  const callers = stage.shims.flatMap((shim): DemoCaller[] => {
    const [reads, pages] = TRAFFIC[shim.product.name];
    return [
      { name: 'support-bot', shim, queries: readQueries(shim.product.name, reads) },
      { name: 'nightly-report', shim, queries: pagingQueries(shim.product.name, pages) },
    ];
  });
  const sent = callers.flatMap(({ queries }) => queries);
  for (const { name } of stage.shims) await stage.command(route, [name, 'shadow']);
  await withProgress(invocation, 'Driving callers through the shims', sent.length, (progress) =>
    Promise.all(callers.map((caller) => drive(stage, caller, signal, () => progress()))),
  );

  const found = await shadowVerdicts(stage, sent.length, signal);
  const counts = stage.shims.map(({ name }) => {
    const numbers = verdicts.map(
      (kind) => [kind, found.filter(({ shim, verdict }) => shim === name && verdict === kind).length] as const,
    );
    return { shim: name, counts: Object.fromEntries(numbers.filter(([, count]) => count > 0)) };
  });
  const differing = found.filter(({ verdict }) => verdict === 'mismatch');
  const sqlOf = new Map(sent.map((sql) => [callDigest({ tool: 'query', arguments: { sql } }), sql]));
  const refused = differing.filter(
    ({ reason, call }) => reason === 'legacy_failed' && /OFFSET /i.test(sqlOf.get(call) ?? ''),
  );
  const ending = sqlOf.get(refused[0]?.call ?? '')?.match(/LIMIT.*$|OFFSET.*$/is)?.[0];
  return {
    json: { shadow: counts },
    lines: [
      `Shadow: ${counted(sent.length, 'call')} answered by legacy, then compared with ours.`,
      table(counts.map(({ shim, counts }) => ['', shim, tally(counts)])),
      ...(ending
        ? [
            `  In ${refused.length} of the ${differing.length} mismatches, legacy's guard refuses "… ${ending}", and we answer it.`,
          ]
        : []),
    ],
  };
}

async function nameDiff(stage: Stage): Promise<Chapter> {
  const { shims } = await stage.command<{ shims: { tools: NameRow[] }[] }>(names);
  const used = shims.flatMap(({ tools }) => tools.filter(({ calls }) => calls > 0));
  const missing = used.filter(({ breaking }) => breaking > 0).map(({ tool }) => tool);
  const calls = used.reduce((sum, row) => sum + row.calls, 0);
  const diff =
    missing.length === 0
      ? 'the diff is empty. We accept the tool and arguments of'
      : `${missing.join(', ')} would break, among`;
  return { json: { names: { missing } }, lines: [`Names: ${diff} all ${counted(calls, 'logged call')}.`] };
}

async function waiver(stage: Stage, { name }: DemoShim): Promise<Chapter> {
  const { groups } = await stage.command<{ groups: { id: string }[] }>(mismatches, [name]);
  const terms = { owner: 'platform-team', reason: "Legacy's guard refuses OFFSET", expires: '90d', write: true };
  for (const { id } of groups) await stage.command(waive, [name, id], terms);
  const { counts } = await stage.command<{ counts: Record<string, number> }>(replayCommand, [name]);
  const written = `${counted(groups.length, 'waiver')} for ${name}, with an owner and an expiry`;
  return { json: { replay: counts }, lines: [`Waiver: ${written}. Replaying its log now gives ${tally(counts)}.`] };
}

async function separation(stage: Stage, invocation: Invocation): Promise<Chapter> {
  const { held, pairs, calls, seed } = await stage.command<IsolationReport>(isolation, [], { url: stage.url });
  const proven = pairs.filter(({ status }) => status === 'held').length;
  const outcome = `${held ? 'holds' : 'DOES NOT HOLD'}. ${proven} of ${pairs.length} ordered pairs were told apart`;
  const { failure } = await checkSwapped(stage, invocation, ['shop', 'outlet']);
  const caught =
    failure &&
    `caught in ${counted(failure.sequence.flat().length, 'call')}: ${failure.call.target} got the answer of ${failure.answeredBy}`;
  return {
    json: { isolation: { held, calls, seed }, plantedFault: { caught: failure !== undefined } },
    lines: [
      `Isolation: ${outcome}, in ${counted(calls, 'interleaved call')}.`,
      `  A planted fault, shop and outlet swapped, is ${caught ?? 'NOT CAUGHT'}.`,
    ],
  };
}
