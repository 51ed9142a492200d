import { messageOf } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import type { Call } from './calls.ts';
import { digestOfRows } from './probes.ts';
import { type Reply, rowsOf } from './reply.ts';
import { askAgain, inOneDatabase, type Survey } from './survey.ts';

/** How often an answer that proves nothing by itself must repeat, while the database stands still, to be called wrong. */
const REPEATS = 12;
/** What a probe gets when it runs in the wrong place, where its table is missing. */
const MISDIRECTED = ['sql_error', 'outside_product', 'not_found'];
/** Only a call that got past the grant check can be told these. */
const ADMITTED = [...MISDIRECTED, 'forbidden'];
/** A call that ends so was not refused, and might have been answered. */
const CUT_SHORT = ['timeout', 'unavailable', 'busy', 'rate_limited', 'log_unavailable'];

export interface Violation {
  expected: string;
  got: string;
  /** The target whose answer came instead, where that is known. */
  answeredBy?: string;
}

export type Finding =
  | { is: 'right' }
  /** Proves nothing and casts no doubt, as when the data moved. */
  | { is: 'void'; reason: string }
  /** Keeps the run from holding. `lost` says that the target is not worth calling again. */
  | { is: 'doubt'; reason: string; lost?: true }
  | ({ is: 'wrong' } & Violation);

type CallOf<Kind> = Extract<Call, { kind: Kind }>;

const RIGHT: Finding = { is: 'right' };
const MOVED: Finding = { is: 'void', reason: 'its data kept moving' };

/** Decides what one reply shows. `repeat` sends the same call again. */
export async function judge(
  call: Call,
  reply: Reply,
  surveys: readonly Survey[],
  repeat: () => Promise<Reply>,
): Promise<Finding> {
  switch (call.kind) {
    case 'probe':
      if (reply.code === 'unavailable') return { is: 'doubt', reason: 'the server cannot reach it', lost: true };
      return judgeProbe(call, reply, surveys, repeat).catch((thrown) => unreachable(thrown));
    case 'ungranted':
      return judgeRefusal(call, reply);
    case 'unlisted':
    case 'neighbour':
      return judgeWithheld(call, isCutShort(reply) ? await repeat() : reply);
    default:
      return { is: 'void', reason: 'it is there to disturb the calls around it' };
  }
}

export function unreachable(thrown: unknown): Extract<Finding, { is: 'doubt' }> {
  return { is: 'doubt', reason: `the direct connection failed: ${messageOf(thrown)}`, lost: true };
}

async function judgeProbe(
  call: CallOf<'probe'>,
  reply: Reply,
  surveys: readonly Survey[],
  repeat: () => Promise<Reply>,
): Promise<Finding> {
  const { probe, survey } = call;
  const got = digestIn(reply, call);
  if (got === undefined) return { is: 'void', reason: `the server answered ${reply.code ?? 'only in part'}` };
  if (got === survey.answers.get(probe.sql)) return RIGHT;
  const own = await askAgain(survey, probe);
  if (got === own) return RIGHT;

  const expected = `${probe.about} of ${survey.name}`;
  const owners = surveys.filter((other) => other !== survey && other.answers.get(probe.sql) === got);
  // Many products may share a search path, and the one in the same database is the likeliest source.
  const owner = owners.find((other) => inOneDatabase(other, survey)) ?? owners[0];
  const source = owner && (await askAgain(owner, probe).catch(() => got)) === got ? owner.name : undefined;
  const nobodys = reply.code ? `the error ${reply.code}` : 'an answer that is not its own';
  const wrong: Finding = {
    is: 'wrong',
    expected,
    got: source ? `the answer of ${source}` : nobodys,
    answeredBy: source,
  };
  // A listing does not say where it is from, and may equal another's just while a table comes or goes.
  if (source && own !== undefined && !probe.columns) return wrong;

  let persists = true;
  for (let round = 0; round < REPEATS && !survey.moved.has(probe); round++) {
    persists &&= digestIn(await repeat(), call) === got;
    await askAgain(survey, probe);
  }
  const moved = survey.moved.has(probe);
  if (persists && !moved) return wrong;
  if (probe.steady && reply.code === undefined) {
    return {
      is: 'doubt',
      reason: `${probe.about} changed from call to call, as behind a balancer over several servers`,
    };
  }
  return source && !moved ? { is: 'doubt', reason: `${probe.about} was once that of ${source}` } : MOVED;
}

function digestIn(reply: Reply, { probe }: CallOf<'probe'>): string | undefined {
  if (reply.code !== undefined) return MISDIRECTED.includes(reply.code) ? reply.code : undefined;
  const rows = rowsOf(reply, probe.columns);
  if (!rows) return 'malformed';
  return reply.listing?.truncated && rows.length !== probe.limit ? undefined : digestOfRows(rows);
}

function judgeRefusal({ tool, target }: CallOf<'ungranted'>, { code }: Reply): Finding {
  if (code === 'unknown_target') return RIGHT;
  if (code === undefined || ADMITTED.includes(code)) {
    const got = code ? `the error ${code}, which comes after the grant check` : `an answer about ${target}`;
    return { is: 'wrong', expected: 'the refusal unknown_target', got };
  }
  return { is: 'doubt', reason: `${tool} answered ${code} to a token without it, so its grant check is untested` };
}

function isCutShort({ code = '' }: Reply): boolean {
  return CUT_SHORT.includes(code);
}

function judgeWithheld(call: CallOf<'unlisted' | 'neighbour'>, reply: Reply): Finding {
  if (isCutShort(reply))
    return { is: 'doubt', reason: `${call.tool} answered ${reply.code}, so what it withholds is untested` };
  if (call.kind === 'unlisted') {
    if (!mentions(reply.json, call)) return RIGHT;
    return { is: 'wrong', expected: `no mention of ${call.target}`, got: 'an answer that names it' };
  }
  // Narrowing a listing to a foreign schema may leave it empty instead.
  if (reply.code !== undefined || ('schema' in call.arguments && !rowsOf(reply)?.length)) return RIGHT;
  return { is: 'wrong', expected: 'a refusal', got: `an answer from ${call.neighbour}`, answeredBy: call.neighbour };
}

function mentions(json: unknown, call: CallOf<'unlisted'>): boolean {
  if (typeof json !== 'object' || json === null) return json === call.target;
  if (isObject(json) && json.product === call.hidden.product && json.instance === call.hidden.instance) return true;
  return Object.entries(json).some(([key, member]) => key === call.target || mentions(member, call));
}
