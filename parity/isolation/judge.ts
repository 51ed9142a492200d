import { messageOf } from '../../core/errors.ts';
import { stringifyJson } from '../../core/json.ts';
import type { Call } from './calls.ts';
import { digestOfRows } from './probes.ts';
import { type Reply, rowsOf } from './reply.ts';
import { askAgain, type Survey } from './survey.ts';

/** How often an answer that is nobody's must repeat, while the database stands still, to be called wrong. */
const REPEATS = 5;
/** What a probe gets when it runs in the wrong place, where its table is missing. */
const MISDIRECTED = ['sql_error', 'outside_product', 'not_found'];
/** What a tool that needs a scope may say before it looks at the product. */
const OUT_OF_SCOPE = ['forbidden', 'unknown_tool'];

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
      if (!mentions(reply, call)) return RIGHT;
      return { is: 'wrong', expected: `no mention of ${call.target}`, got: 'an answer that names it' };
    case 'neighbour':
      if (reply.code !== undefined || (call.tool !== 'query' && rowsOf(reply)?.length === 0)) return RIGHT;
      return {
        is: 'wrong',
        expected: 'a refusal',
        got: `an answer from ${call.neighbour}`,
        answeredBy: call.neighbour,
      };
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
  if (got === survey.answers.get(probe.id)) return RIGHT;
  const own = await askAgain(survey, probe);
  if (got === own) return RIGHT;

  const expected = `${probe.about} of ${survey.name}`;
  const owners = surveys.filter((other) => other !== survey && other.answers.get(probe.id) === got);
  // Many products may share a search path, and the one in the same database is the likeliest source.
  const owner = owners.find((other) => other.database === survey.database) ?? owners[0];
  if (owner && own !== undefined && (await askAgain(owner, probe).catch(() => got)) === got) {
    return { is: 'wrong', expected, got: `the answer of ${owner.name}`, answeredBy: owner.name };
  }

  for (let round = 0; round < REPEATS; round++) {
    const again = digestIn(await repeat(), call);
    if (own === undefined || again === undefined || again === own || (await askAgain(survey, probe)) !== own) {
      const reason = `${probe.about} changed from call to call, as behind a balancer over several servers`;
      return probe.steady && reply.code === undefined ? { is: 'doubt', reason } : MOVED;
    }
  }
  return { is: 'wrong', expected, got: reply.code ? `the error ${reply.code}` : 'an answer that is not its own' };
}

function digestIn(reply: Reply, { probe }: CallOf<'probe'>): string | undefined {
  if (reply.code !== undefined) return MISDIRECTED.includes(reply.code) ? reply.code : undefined;
  const rows = rowsOf(reply, probe.columns);
  if (!rows) return 'malformed';
  return reply.listing?.truncated ? undefined : digestOfRows(rows);
}

function judgeRefusal({ tool, target, readOnly }: CallOf<'ungranted'>, { code }: Reply): Finding {
  if (code === 'unknown_target' || (!readOnly && OUT_OF_SCOPE.includes(code ?? ''))) return RIGHT;
  // Only a call that got past the grant check can be told these.
  if (code === undefined || MISDIRECTED.includes(code)) {
    const got = code ? `the error ${code}, from inside ${target}` : `an answer about ${target}`;
    return { is: 'wrong', expected: 'the refusal unknown_target', got };
  }
  return { is: 'doubt', reason: `${tool} answered ${code} to a token without it, so its grant check is untested` };
}

function mentions(reply: Reply, { target, hidden }: CallOf<'unlisted'>): boolean {
  const listed = rowsOf(reply, ['product', 'instance']) ?? [];
  return (
    listed.some(([product, instance]) => product === hidden.product && instance === hidden.instance) ||
    stringifyJson(reply.json).includes(JSON.stringify(target))
  );
}
