import { counted } from '../../core/words.ts';
import type { Checklist } from '../../decommission/checklist.ts';
import type { NameRow } from '../../parity/names.ts';
import { callDigest } from '../../parity/shape.ts';
import { verdicts } from '../../streams/events.ts';
import { check } from '../commands/decommission.ts';
import { isolation } from '../commands/isolation.ts';
import { names } from '../commands/names.ts';
import { route } from '../commands/route.ts';
import type { Invocation } from '../invocation.ts';
import type { IsolationReport } from '../isolation.ts';
import { withProgress } from '../progress.ts';
import { table } from '../table.ts';
import { type DemoCaller, drive, shadowVerdicts } from './callers.ts';
import { pagingQueries, readQueries } from './databases.ts';
import type { Stage } from './stage.ts';

/** How many reads and paging queries each product's callers send. */
const TRAFFIC = { shop: [310, 4], outlet: [120, 0], billing: [310, 0] } as const;

/** One step of the story: the lines that tell it, and its figures. */
export interface Chapter {
  lines: string[];
  json: object;
}

export async function* story(stage: Stage, invocation: Invocation): AsyncIterable<Chapter> {
  const shadowing = await shadow(stage, invocation);
  yield await nameDiff(stage);
  yield shadowing;
  yield await separation(stage);
  yield await checklists(stage);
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
  const mismatches = found.filter(({ verdict }) => verdict === 'mismatch');
  const sqlOf = new Map(sent.map((sql) => [callDigest({ tool: 'query', arguments: { sql } }), sql]));
  const refused = mismatches.filter(
    ({ reason, call }) => reason === 'legacy_failed' && /OFFSET /i.test(sqlOf.get(call) ?? ''),
  );
  const ending = sqlOf.get(refused[0]?.call ?? '')?.match(/LIMIT.*$|OFFSET.*$/is)?.[0];
  return {
    json: { shadow: counts },
    lines: [
      `Shadow: ${counted(sent.length, 'call')} answered by legacy, then compared with ours.`,
      table(
        counts.map(({ shim, counts }) => [
          '',
          shim,
          Object.entries(counts)
            .map(([kind, count]) => `${count} ${kind}`)
            .join(', '),
        ]),
      ),
      ...(ending
        ? [
            `  In ${refused.length} of the ${mismatches.length} mismatches, legacy's guard refuses "… ${ending}", and we answer it.`,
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

async function separation(stage: Stage): Promise<Chapter> {
  const { held, pairs, calls, seed } = await stage.command<IsolationReport, { url: string }>(isolation, [], {
    url: stage.url,
  });
  const proven = pairs.filter(({ status }) => status === 'held').length;
  const outcome = `${held ? 'holds' : 'DOES NOT HOLD'}. ${proven} of ${pairs.length} ordered pairs were told apart`;
  return {
    json: { isolation: { held, calls, seed } },
    lines: [`Isolation: ${outcome}, in ${counted(calls, 'interleaved call')}.`],
  };
}

async function checklists(stage: Stage): Promise<Chapter> {
  const lines = ['Checklist:'];
  const json: Record<string, Checklist> = {};
  for (const { name } of stage.shims) {
    const checklist = await stage.command<Checklist>(check, [name]);
    const blocking = checklist.criteria.filter(({ status }) => status !== 'pass');
    json[name] = checklist;
    lines.push(`  ${name} is ${checklist.ready ? 'ready' : `blocked by ${blocking.map(({ id }) => id).join(', ')}`}.`);
    const first = blocking.find(({ id }) => id === 'parity') ?? blocking.find(({ status }) => status === 'fail');
    if (first) lines.push(`    ${first.id}: ${first.detail}`);
  }
  return { json: { checklists: json }, lines };
}
