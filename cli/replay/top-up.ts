import { counted } from '../../core/words.ts';
import { sampleOf } from '../../decommission/criteria/sample.ts';
import { Pinned } from '../../legacy-shims/pinned.ts';
import { generatedQueries, generatedTableCalls, type Sample, samplesOf } from '../../parity/replay/generate.ts';
import type { Translation } from '../../parity/replay/translation.ts';
import { type Item, type Pace, type Result, replay, type Trying } from '../../parity/replay.ts';
import { callDigest } from '../../parity/shape.ts';
import { harnessContext, type ToolSource } from '../../unified-server/mcp/tool-source.ts';
import { legacyEntry } from '../config.ts';
import { openGate } from '../gate.ts';
import type { Runtime } from '../runtime.ts';

export interface TopUp {
  runtime: Runtime;
  name: string;
  builtIn: ToolSource;
  bench: Trying;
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
  const used = await openGate(runtime, name, builtIn).review((given) =>
    [...given.ledger.tools].map(([tool, use]) => ({ tool, use, sample: sampleOf(tool, use, given) })),
  );
  const ours = new Pinned(builtIn, entry, runtime.config.argumentNames);
  let samples: Sample[] | undefined;

  for (const { tool, use, sample } of used) {
    if (!bench.sides.offered.tools.get(tool)?.annotations?.readOnlyHint) continue;
    const known = new Set([...sample.real, ...sample.generated]);
    let { missing } = sample;
    if (missing === 0) continue;

    samples ??= await samplesOf((call) => ours.callTool(call, harnessContext(signal)));
    const made = (use.takesSql ? generatedQueries : generatedTableCalls)(samples)[Symbol.iterator]();
    function* batch(size: number): Iterable<Item> {
      for (let left = size; left > 0;) {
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
    for (let before = Number.POSITIVE_INFINITY, clean = true; missing > 0 && missing < before && clean;) {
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
