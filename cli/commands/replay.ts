import { CutoverError } from '../../core/errors.ts';
import { stringifyJson } from '../../core/json.ts';
import { loggedCalls, replay } from '../../parity/replay.ts';
import { verdictEvent } from '../../parity/trial.ts';
import { eventsOf } from '../../streams/event-log.ts';
import { type BodyOf, breakingReasons, type Stamp, type Verdict, verdicts } from '../../streams/events.ts';
import { harnessContext } from '../../unified-server/mcp/tool-source.ts';
import type { Invocation, Report } from '../invocation.ts';
import { openRuntime } from '../runtime.ts';
import { openCatalogue } from '../server.ts';
import { openPairing, stampOf } from '../shims.ts';
import { table } from '../table.ts';

const MAX_SHOWN = 20;
const MAX_SHOWN_LENGTH = 100;

type Result = Omit<BodyOf<'verdict'>, 'type' | 'source' | keyof Stamp> & { arguments: Record<string, unknown> };

export async function replayShim(invocation: Invocation): Promise<Report> {
  const { signal } = invocation;
  const [name = ''] = invocation.args;
  const runtime = await openRuntime(invocation);
  const { config, log, secrets } = runtime;
  const pairing = openPairing(runtime, name, openCatalogue(runtime));
  await pairing.legacy.listTools(harnessContext(signal)).catch((error: CutoverError) => {
    throw new CutoverError(error.code, secrets.hide(error.message), error.hint);
  });

  const origin = { stamp: stampOf(config, name), source: 'replay', format: pairing.preset } as const;
  const counts = Object.fromEntries(verdicts.map((verdict) => [verdict, 0])) as Record<Verdict, number>;
  const results: Result[] = [];
  for await (const [{ call }, trial] of replay(loggedCalls(eventsOf(log), name), await pairing.sides(), signal)) {
    if (trial.legacy?.answer.code === 'unavailable') {
      const message = `The legacy server ${name} stopped answering after ${results.length} calls.`;
      throw new CutoverError('unavailable', message, 'Their verdicts are in the log. Replay again once it runs.');
    }
    const event = verdictEvent(call, trial, origin);
    await log.append(event);
    const { type, source, shim, build, configuration, ...result } = event;
    results.push({ ...result, arguments: call.arguments });
    counts[event.verdict]++;
  }
  return { json: { counts, results }, text: describe(name, counts, results), holds: counts.mismatch === 0 };
}

function describe(name: string, counts: Record<Verdict, number>, results: Result[]): string {
  if (results.length === 0) return `${name}: no calls are logged yet`;
  const totals = verdicts.filter((verdict) => counts[verdict] > 0).map((verdict) => `${counts[verdict]} ${verdict}`);
  const blocking = results.filter(
    ({ verdict, reason }) => verdict === 'mismatch' || breakingReasons.some((breaking) => breaking === reason),
  );
  const distinct = [...new Map(blocking.map((result) => [result.call, result])).values()];
  const rows = distinct
    .slice(0, MAX_SHOWN)
    .map((result) => [
      result.verdict,
      result.reason ?? '',
      result.differences?.[0]?.path ?? result.refusal ?? result.candidate?.code ?? '',
      `${result.tool} ${stringifyJson(result.arguments)}`.slice(0, MAX_SHOWN_LENGTH),
    ]);
  return [
    `${name}: ${totals.join(', ')}`,
    ...(rows.length > 0 ? [table([['VERDICT', 'REASON', 'WHERE', 'CALL'], ...rows])] : []),
    ...(distinct.length > MAX_SHOWN ? [`And ${distinct.length - MAX_SHOWN} more. Add --json to see them all.`] : []),
  ].join('\n');
}
