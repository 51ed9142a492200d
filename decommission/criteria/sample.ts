import { isInForce, type Support } from '../ledger/disputes.ts';
import type { ToolUse } from '../ledger/tool-use.ts';
import type { Case } from './criterion.ts';

/** The distinct calls of one tool that count as evidence now. */
export interface Sample {
  real: Set<string>;
  generated: Set<string>;
  /** How many more it takes. */
  missing: number;
}

export function sampleOf(
  tool: string,
  use: ToolUse,
  { ledger: { comparisons }, subject, settings, now }: Case,
): Sample {
  const { maxAge, sqlCalls, otherCalls } = settings.parity;
  const counting = (calls: Iterable<[string, Support]> = []): string[] =>
    [...calls].flatMap(([call, support]) =>
      now - support.at < maxAge && isInForce(support, subject, now) ? call : [],
    );
  const real = new Set(counting(comparisons.real.get(tool)));
  const generated = new Set(counting(comparisons.generated.get(tool)).filter((call) => !real.has(call)));
  const everyInput =
    !use.takesSql && !use.moreInputs && use.inputs.size > 0 && [...use.inputs].every((call) => real.has(call));
  const wanted = everyInput ? 0 : use.takesSql ? sqlCalls : otherCalls;
  return { real, generated, missing: Math.max(0, wanted - real.size - generated.size) };
}
