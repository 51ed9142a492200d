import { counted } from '../../core/words.ts';
import { ledgerOf } from '../../decommission/checklist.ts';
import { Pinned } from '../../legacy-shims/pinned.ts';
import type { Bench } from '../../parity/bench.ts';
import { generatedQueries, generatedTableCalls, type Sample, samplesOf } from '../../parity/replay/generate.ts';
import type { Translation } from '../../parity/replay/translation.ts';
import { type Item, type Pace, type Result, replay } from '../../parity/replay.ts';
import { callDigest } from '../../parity/shape.ts';
import { eventsOf } from '../../streams/event-log.ts';
import { harnessContext, type ToolSource } from '../../unified-server/mcp/tool-source.ts';
import { subjectOf } from '../checklist.ts';
import { legacyEntry } from '../config.ts';
import type { Runtime } from '../runtime.ts';

export interface TopUp {
  runtime: Runtime;
  name: string;
  builtIn: ToolSource;
  bench: Bench;
  translation: Translation;
  signal: AbortSignal;
  pace: Pace;
  /** Gets a line for each tool that stays short. */
  notes: string[];
}

/** Tries generated calls of each used tool until it has the samples that the `parity` criterion asks for. */
export async function* topUp({
  runtime,
  name,
  builtIn,
  bench,
  translation,
  signal,
  pace,
  notes,
}: TopUp): AsyncIterable<Result> {
  const entry = legacyEntry(runtime.config, name);
  const { sqlCalls, otherCalls, maxAge } = entry.criteria.parity;
  const { usage, comparisons } = await ledgerOf(eventsOf(runtime.log), await subjectOf(runtime, name));
  const ours = new Pinned(builtIn, entry, runtime.config.argumentNames);
  let samples: Sample[] | undefined;

  for (const [tool, use] of usage.tools) {
    if (!bench.sides.offered.tools.get(tool)?.annotations?.readOnlyHint) continue;
    const matched = [...(comparisons.real.get(tool) ?? []), ...(comparisons.generated.get(tool) ?? [])];
    const known = new Set(matched.flatMap(([call, at]) => (Date.now() - at < maxAge ? call : [])));
    let missing = (use.takesSql ? sqlCalls : otherCalls) - known.size;
    if (missing <= 0 || (!use.takesSql && [...use.inputs].every((call) => known.has(call)))) continue;

    samples ??= await samplesOf((call) => ours.callTool(call, harnessContext(signal)));
    const made = (use.takesSql ? generatedQueries : generatedTableCalls)(samples)[Symbol.iterator]();
    function* batch(size: number): Iterable<Item> {
      for (let left = size; left > 0; ) {
        const next = made.next();
        if (next.done) return;
        const { call, settled } = translation.of(next.value);
        // Every generated query goes to the same tool, so the first shows whether any will do.
        if (use.takesSql && (settled || call.tool !== tool)) return;
        if (settled || call.tool !== tool || known.has(callDigest(call))) continue;
        left--;
        yield { from: 'generated', call };
      }
    }

    // More calls would only bury a mismatch, or repeat what proved nothing.
    for (let before = Number.POSITIVE_INFINITY, clean = true; missing > 0 && missing < before && clean; ) {
      before = missing;
      for await (const result of replay(batch(missing), bench, signal, pace)) {
        if (result.evidence) missing--;
        if (result.verdict === 'mismatch') clean = false;
        yield result;
      }
    }
    if (missing > 0)
      notes.push(`${tool} still lacks ${counted(missing, 'matching call')}, which could not be generated.`);
  }
}
