import { parseJson } from '../../core/json.ts';
import type { RecordedCall } from '../../parity/call-check.ts';
import { shapeOfRepeated } from '../../parity/shape.ts';
import type { Subject } from '../subject.ts';
import { allOf, type Sample, type Samples } from './samples.ts';

const MAX_EXAMPLE_LENGTH = 80;

/** What a tool's calls mean for what the shim offers now. */
export interface ToolUse {
  takesSql: boolean;
  /** Calls that worked, or may have, and that the shim would refuse in `unified`. */
  breaking: number;
  problem?: string;
  /** Whether legacy answered any of those, and when the last was made. */
  answered?: boolean;
  brokeAt?: number;
  /** Digests of its distinct calls, for a tool that takes no SQL. */
  inputs: Set<string>;
  /** Whether there were more of those than are remembered. */
  moreInputs: boolean;
  /** The start of one statement of each shape. SQL that is not one read has no shape, and is kept by its call. */
  shapes: Map<string, string>;
}

export function callOf(tool: string, sample: Sample): RecordedCall {
  return { tool, arguments: parseJson(sample.arguments) as RecordedCall['arguments'], redacted: sample.redacted };
}

/** Nothing for a tool whose every call fails on both sides, such as a misspelt name: it loses nothing by the move. */
export function toolUseOf(tool: string, samples: Samples, { offered, format }: Subject): ToolUse | undefined {
  const moreInputs = samples.partial;
  const use: ToolUse = { takesSql: false, breaking: 0, inputs: new Set(), moreInputs, shapes: new Map() };
  let isUsed = false;
  for (const [digest, sample] of allOf(samples)) {
    const call = callOf(tool, sample);
    const problem = offered.problemOf(call);
    const { answered, unknown } = sample.fates;
    const relied = [answered, unknown].filter((fate) => fate !== undefined);
    isUsed ||= !problem || relied.length > 0;
    if (problem) {
      for (const { calls, lastAt } of relied) {
        use.breaking += calls;
        if (lastAt >= (use.brokeAt ?? 0)) [use.brokeAt, use.problem] = [lastAt, problem.message];
      }
      use.answered ||= answered !== undefined;
      continue;
    }
    const sql = format.statementOf(call)?.sql;
    use.takesSql ||= sql !== undefined;
    if (relied.length === 0) continue;
    if (sql === undefined) {
      use.inputs.add(digest);
      continue;
    }
    const [, known] = [...sample.shapes].find(([name]) => call.arguments[name] === sql) ?? [];
    const shape = known ?? shapeOfRepeated(sql) ?? digest;
    if (!use.shapes.has(shape)) use.shapes.set(shape, sql.slice(0, MAX_EXAMPLE_LENGTH));
  }
  return isUsed ? use : undefined;
}
