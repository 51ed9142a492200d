import { randomUUID } from 'node:crypto';
import { CutoverError, cancelled } from '../../core/errors.ts';
import { canonicalJson, parseJson } from '../../core/json.ts';
import { expiredCalls } from '../../decommission/expired-calls.ts';
import { Excerpts } from '../../parity/excerpts.ts';
import { reproduceCommand } from '../../parity/mismatches.ts';
import { EarlierVerdicts } from '../../parity/replay/earlier-verdicts.ts';
import { loggedCalls, type Selection } from '../../parity/replay/logged-calls.ts';
import { sharedBench, sharedPace } from '../../parity/replay/shared-bench.ts';
import { Spool } from '../../parity/replay/spool.ts';
import { Translation } from '../../parity/replay/translation.ts';
import { type Finding, findingOf, type Item, type Result, replay, stoppingAtOutage } from '../../parity/replay.ts';
import { callDigest } from '../../parity/shape.ts';
import { type EventLog, eventsOf, withAppend } from '../../streams/event-log.ts';
import type { BodyOf, Stamp } from '../../streams/events.ts';
import { harnessContext } from '../../unified-server/mcp/tool-source.ts';
import { bookkeeperOf } from '../bookkeeping.ts';
import { openCatalogue } from '../catalogue.ts';
import type { Invocation, Report } from '../invocation.ts';
import { openRuntime } from '../runtime.ts';
import { openBench, openPairing, stampOf } from '../shims.ts';
import type { LogOptions } from './options.ts';
import { noSuchCall, reportOn, withoutSecrets } from './report.ts';
import { topUp } from './top-up.ts';
import { openWorkers } from './workers.ts';

/** A replay that has begun. It is forgotten when it ends. */
interface Run extends Selection {
  id: string;
  stamp: Stamp;
  generate?: boolean;
}

export async function replayLog(invocation: Invocation, name: string, options: LogOptions): Promise<Report> {
  const { signal, shutdown } = invocation;
  const runtime = await openRuntime(invocation);
  const { config, log, state, secrets } = runtime;
  const runs = state.collection<Run>('replays');
  const run = runOf(options, stampOf(config, name), runs.get(name));
  const workers = options.workers ? await openWorkers(runtime, run.stamp) : undefined;
  const pace = workers ? sharedPace(options) : options;
  const builtIn = openCatalogue(runtime);
  const pairing = openPairing(runtime, name, builtIn);

  return withoutSecrets(secrets, async () => {
    const legacyTools = await pairing.legacy.listTools(harnessContext(signal));
    const sides = stoppingAtOutage(await pairing.sides());
    const own = openBench({ ...runtime, log: marking(log, run.id) }, name, sides);
    const bench = workers ? sharedBench(own, workers) : own;
    const translation = new Translation(legacyTools, sides, pairing.entry.mapping?.tools);
    const shim = { name, target: pairing.entry, pins: Object.values(config.argumentNames), translation };

    const expired = () => expiredCalls(bookkeeperOf(runtime), name, eventsOf(log), run.since);
    // The calls wait on disk, so that a replay under way does not need the log to be readable.
    const calls = shutdown.own(new Spool());
    for await (const item of loggedCalls(eventsOf(log), shim, run, expired)) {
      if (signal.aborted) throw cancelled();
      calls.add(item);
    }
    const total = calls.length;
    if (run.call && total === 0) throw noSuchCall(run.call, `the log of ${name}`);

    const earlier = options.resume ? shutdown.own(new EarlierVerdicts(eventsOf(log), run.id)) : undefined;
    const excerpts = new Excerpts(state, name);
    const recalled = (event: BodyOf<'verdict'>): Finding =>
      findingOf(event, event.cause ? excerpts.get(event.cause, event.call) : undefined);
    async function* items(): AsyncIterable<Item> {
      for await (const json of calls.drain()) {
        const item = parseJson(json) as Item;
        const event = item.settled ? undefined : await earlier?.take(callDigest(secrets.hideIn(item.call)));
        yield event ? { ...item, settled: recalled(event) } : item;
      }
    }

    const notes: string[] = [];
    async function* results(): AsyncIterable<Result> {
      // Looking into one call must not cost an interrupted run its place.
      if (!run.call) await runs.put(name, run);
      try {
        yield* replay(items(), bench, signal, pace);
        for (const event of (await earlier?.rest()) ?? [])
          yield { ...recalled(event), from: event.source === 'generated' ? 'generated' : 'shim' };
        if (run.generate) yield* topUp({ runtime, name, builtIn, bench, translation, signal, pace, notes });
      } catch (error) {
        if (run.call || !(error instanceof CutoverError)) throw error;
        const again = `cutover parity replay ${name} --resume${workers ? ' --workers' : ''}`;
        throw new CutoverError(error.code, error.message, `The verdicts so far are logged. Go on with \`${again}\`.`);
      }
      if (runs.get(name)?.id === run.id) await runs.delete(name);
    }
    const reproduce = (call: string): string => reproduceCommand(name, call);
    return reportOn(results(), invocation, { title: name, total, secrets, notes, reproduce });
  });
}

function runOf({ resume, since, call, generate }: LogOptions, stamp: Stamp, interrupted: Run | undefined): Run {
  const invalid = (message: string, hint: string): CutoverError => new CutoverError('invalid_arguments', message, hint);
  if (call && generate) throw invalid('--call replays one call, so it does not go with --generate.', 'Leave one out.');
  if (!resume) return { id: randomUUID(), stamp, since, call, generate };
  if (since !== undefined || call)
    throw invalid('--resume keeps the calls that the interrupted replay chose.', 'Leave out --since and --call.');
  if (!interrupted) throw invalid(`No replay of ${stamp.shim} was interrupted.`, 'Leave out --resume.');
  if (canonicalJson(interrupted.stamp) !== canonicalJson(stamp)) {
    throw invalid(
      'The build, configuration or waivers have changed since that replay.',
      'Its verdicts no longer count. Leave out --resume.',
    );
  }
  return { ...interrupted, generate: generate ?? interrupted.generate };
}

/** The same log, where each verdict says which replay it is part of. */
function marking(log: EventLog, run: string): EventLog {
  return withAppend(log, (body) => log.append(body.type === 'verdict' ? { ...body, run } : body));
}
