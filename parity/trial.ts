import { digestOf } from '../core/digest.ts';
import { cancelled } from '../core/errors.ts';
import { isObject } from '../core/json.ts';
import { type BodyOf, isDisputed, type Reason, type Stamp } from '../streams/events.ts';
import { type Answer, firstText, type Tool, type ToolCall } from '../unified-server/mcp/tool-source.ts';
import type { CallCheck, RecordedCall } from './call-check.ts';
import type { Format } from './format.ts';
import { callDigest, readsOnItsFace, shapeOf } from './shape.ts';
import { compare, isEvidence, type Judgement, type Rules } from './verdict.ts';
import { covers, predicts } from './waivers/scope.ts';
import { traitsOf } from './waivers/sql-traits.ts';
import { citation, inForce, type Waiver } from './waivers/waiver.ts';

/** The two servers of a comparison. Like a tool source, none of these rejects. */
export interface Sides {
  format: Format;
  /** The candidate's tools. */
  offered: CallCheck;
  legacy(call: ToolCall, signal: AbortSignal): Promise<Answer>;
  candidate(call: ToolCall, signal: AbortSignal): Promise<Answer>;
  /** Answers `ok` if the SQL provably only reads. It runs nothing. */
  guard(sql: string, signal: AbortSignal): Promise<Answer>;
}

export type Turn = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** Makes the work of many trials wait for its turn on each side. No wait counts toward a side's time. */
export type Turns = Record<'legacy' | 'candidate' | 'legacyAgain', Turn>;

const atOnce: Turn = (work) => work();

export interface Run {
  answer: Answer;
  ms: number;
}

export interface Subject {
  call: RecordedCall;
  /** Whether legacy answered the real caller, where that is known. */
  answered?: boolean;
  /** Legacy's answer, where the real caller has just had it. */
  legacy?: Run;
}

export interface Trial extends Judgement {
  legacy?: Run;
  candidate?: Run;
  /** The code with which we turn the call away, where it was not run for that reason. */
  refusal?: string;
  /** The guard's answer, where that is the refusal. */
  guard?: Run;
  /** Waivers that would have applied, had they not expired. */
  expired?: string[];
  /** What the answers were judged by. */
  rules?: Rules;
}

export interface Waiving {
  waivers: readonly Waiver[];
  now: number;
  /** The call as the log has it, which is how a waiver knows it. */
  logged: ToolCall;
}

/** What the two sides answered, not yet judged. */
export interface Runs {
  legacy: Run;
  candidate: Run;
  /** Unset until legacy has been asked again. */
  legacyAgain?: Answer;
  volatile: string[];
}

/** A trial that needed no comparison, or the answers to compare. */
export type Found = Trial | Runs;

export async function timed(ask: () => Promise<Answer>): Promise<Run> {
  const start = performance.now();
  const answer = await ask();
  return { answer, ms: Number((performance.now() - start).toFixed(3)) };
}

/**
 * Runs legacy, then the candidate, and legacy again where `conclude` gives nothing without that.
 * Only what is provably a read is sent.
 */
export async function runTrial<Result>(
  subject: Subject,
  sides: Sides,
  signal: AbortSignal,
  conclude: (found: Found) => Promise<Result | undefined>,
  turns: Turns = { legacy: atOnce, candidate: atOnce, legacyAgain: atOnce },
): Promise<Result> {
  const call = { tool: subject.call.tool, arguments: subject.call.arguments };
  // A failure that our own stopping caused says nothing about either side.
  const unlessStopped = (found: Found): Promise<Result | undefined> =>
    signal.aborted ? Promise.reject(cancelled()) : conclude(found);
  const found =
    (await withoutRunning(subject, sides, signal, turns)) ??
    (await byRunning(call, subject.legacy, sides, signal, turns));
  const result = await unlessStopped(found);
  if (result) return result;
  const legacyAgain = await turns.legacyAgain(() => sides.legacy(call, signal));
  return (await unlessStopped({ ...found, legacyAgain })) as Result;
}

/** Nothing where the answers differ and legacy has not been asked again. */
export function judgeTrial(call: ToolCall, found: Found, format: Format, waiving?: Waiving): Trial | undefined {
  const covering = waiving ? coveringWaivers(call, format, waiving) : [];
  const valid = waiving ? inForce(covering, waiving.now) : [];
  const judge = (waivers: readonly Waiver[]): Trial => {
    if ('verdict' in found) return found;
    const { legacy, candidate, legacyAgain: again, volatile } = found;
    const legacyAgain = again && !saidNothing(again) ? again : undefined;
    const rules = { format, statement: format.statementOf(call), volatile, waivers };
    const judgement = compare({ legacy: legacy.answer, candidate: candidate.answer, legacyAgain }, rules);
    return { ...judgement, legacy, candidate, rules };
  };
  const first = judge(valid);
  if (!('verdict' in found) && !found.legacyAgain && !isEvidence(first) && first.verdict !== 'vacuous')
    return undefined;

  const trial = waiveWhole(first, valid);
  if (!isDisputed(trial) || valid.length === covering.length) return trial;
  const expired = waiveWhole(judge(covering), covering).waivers?.filter((waiver) => !valid.includes(waiver));
  return { ...trial, expired: expired?.map(({ name }) => name) };
}

function coveringWaivers(call: ToolCall, format: Format, { waivers, logged }: Waiving): Waiver[] {
  if (waivers.length === 0) return [];
  const traits = traitsOf(format.statementOf(call)?.sql);
  const facts = { tool: call.tool, call: callDigest(logged), shape: shapeOf(logged, format), traits };
  return waivers.filter((waiver) => covers(waiver, facts));
}

function waiveWhole(trial: Trial, waivers: readonly Waiver[]): Trial {
  if (!isDisputed(trial)) return trial;
  const ending = {
    reason: trial.reason,
    kinds: trial.differences?.map(({ reason }) => reason) ?? [],
    refusal: trial.refusal,
    legacyError: errorTextOf(trial.legacy?.answer),
    candidateError: errorTextOf((trial.candidate ?? trial.guard)?.answer),
  };
  const waiver = waivers.find((one) => predicts(one, ending));
  return waiver ? { ...trial, verdict: 'waived', waivers: [waiver] } : trial;
}

/** A failure's message, wherever the server put it. Nothing for a success. */
export function errorTextOf(answer: Answer | undefined): string | undefined {
  if (!answer || answer.outcome === 'ok') return undefined;
  const text = answer.protocolError?.message ?? firstText(answer.result) ?? '';
  try {
    const json: unknown = JSON.parse(text);
    const message = isObject(json) && (json.message ?? json.error);
    return typeof message === 'string' ? message : text;
  } catch {
    return text;
  }
}

async function withoutRunning(
  subject: Subject,
  sides: Sides,
  signal: AbortSignal,
  turns: Turns,
): Promise<Trial | undefined> {
  const { call } = subject;
  const sql = sides.format.statementOf(call)?.sql;
  // An argument that we do not know could hold SQL that the guard never sees.
  const problem = sides.offered.problemOf(call);
  if (call.redacted && !problem) return { verdict: 'skipped', reason: 'redacted' };
  if (problem) return refused(subject, problem.code, call.redacted ? undefined : sql);
  if (!sides.offered.tools.get(call.tool)?.annotations?.readOnlyHint) return { verdict: 'skipped', reason: 'writes' };
  const guard = sql === undefined ? undefined : await turns.candidate(() => timed(() => sides.guard(sql, signal)));
  if (!guard || guard.answer.outcome === 'ok') return undefined;
  return { ...refused(subject, guard.answer.code ?? 'internal', sql), guard };
}

/** We turn the call away, so legacy may not be asked. What it told the real caller decides whether that caller breaks. */
function refused({ answered }: Subject, refusal: string, sql: string | undefined): Trial {
  const skipped = (reason: Reason): Trial => ({ verdict: 'skipped', reason, refusal });
  const mayWrite = refusal === 'not_a_read' || refusal === 'function_refused';
  const isRead = !mayWrite && refusal !== 'unknown_tool' && sql !== undefined && readsOnItsFace(sql);
  if (answered === false)
    return isRead ? { verdict: 'vacuous', reason: 'both_failed', refusal } : skipped('both_refuse');
  if (mayWrite || refusal === 'unknown_tool') return skipped(refusal);
  if (answered && isRead) return { verdict: 'mismatch', reason: 'candidate_failed', refusal };
  // Postgres itself rejects these, and nothing shows that it ever took them from legacy.
  const isFaulty = answered === undefined && ['syntax_error', 'sql_error'].includes(refusal);
  return skipped(isFaulty ? 'unproven' : 'would_fail');
}

async function byRunning(
  call: ToolCall,
  known: Run | undefined,
  sides: Sides,
  signal: AbortSignal,
  turns: Turns,
): Promise<Found> {
  const legacy = known ?? (await turns.legacy(() => timed(() => sides.legacy(call, signal))));
  if (saidNothing(legacy.answer)) return { verdict: 'skipped', reason: 'legacy_unavailable', legacy };
  const candidate = await turns.candidate(() => timed(() => sides.candidate(call, signal)));
  return { legacy, candidate, volatile: volatileOf(sides.offered.tools.get(call.tool)) };
}

function saidNothing({ outcome, code }: Answer): boolean {
  return outcome !== 'ok' && code !== 'upstream_error';
}

function volatileOf(tool: Tool | undefined): string[] {
  const names = tool?._meta?.['cutover/volatile'];
  return Array.isArray(names) ? names : [];
}

export interface Origin {
  stamp: Stamp;
  source: BodyOf<'verdict'>['source'];
  format: Format;
}

/** `call` is the call as the log has it. The event holds paths and digests, and no value from either answer. */
export function verdictEvent(call: ToolCall, trial: Trial, { stamp, source, format }: Origin): BodyOf<'verdict'> {
  const sideOf = (run: Run | undefined): BodyOf<'verdict'>['legacy'] =>
    run && { ms: run.ms, failed: run.answer.outcome !== 'ok', code: run.answer.code };
  // In a list, so that a missing value and a null have different digests.
  const digest = (value: unknown): string => digestOf(value === undefined ? [] : [value]);
  return {
    type: 'verdict',
    ...stamp,
    source,
    tool: call.tool,
    call: callDigest(call),
    shape: shapeOf(call, format),
    verdict: trial.verdict,
    evidence: isEvidence(trial),
    reason: trial.reason,
    refusal: trial.refusal,
    differences: trial.differences?.map(({ path, reason, legacy, candidate }) => ({
      path,
      reason,
      legacy: digest(legacy),
      candidate: digest(candidate),
    })),
    legacy: sideOf(trial.legacy),
    candidate: sideOf(trial.candidate),
    waivers: trial.waivers?.map(citation),
    expired: trial.expired,
  };
}
