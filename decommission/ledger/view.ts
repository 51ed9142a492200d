import type { Subject } from '../subject.ts';
import { type Comparisons, comparisonsOn } from './comparisons.ts';
import type { Ledger } from './ledger.ts';
import { type Separation, separationOf } from './separation.ts';
import { type ToolUse, toolUseOf } from './tool-use.ts';

/** A ledger, as it bears on one build and configuration. */
export interface LedgerView extends Ledger {
  tools: Map<string, ToolUse>;
  comparisons: Comparisons;
  separation: Separation;
}

export function viewOf(ledger: Ledger, subject: Subject): LedgerView {
  const tools = new Map<string, ToolUse>();
  for (const [tool, samples] of ledger.usage.tools) {
    const use = toolUseOf(tool, samples, subject);
    if (use) tools.set(tool, use);
  }
  return {
    ...ledger,
    tools,
    comparisons: comparisonsOn(ledger.verdicts, subject.stamp),
    separation: separationOf(ledger.isolationRuns, subject),
  };
}
