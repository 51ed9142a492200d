import { digestOf } from '../core/digest.ts';
import { byText } from '../core/names.ts';
import { type BodyOf, isDisputed, type Reason } from '../streams/events.ts';
import type { Excerpt } from './excerpts.ts';

const ID_LENGTH = 8;

/** The parts of an error's message that come from the call. */
export const VARYING_WORDS = /"[^"]*"|'[^']*'|\d+/g;

/** A disputed call: its verdict, and its excerpt if one is kept. */
export interface Mismatch {
  event: BodyOf<'verdict'>;
  excerpt?: Excerpt;
}

export interface MismatchGroup {
  /** The same for the same cause, on every run and machine. */
  id: string;
  tool: string;
  verdict: BodyOf<'verdict'>['verdict'];
  reason?: Reason;
  /** The first path that differs, without row numbers, or else an error's code. */
  where?: string;
  /** Waivers that would cover some of these calls, had they not expired. */
  expired: string[];
  /** One for each distinct call. Those with an excerpt come first, so the first is the one to show. */
  members: [Mismatch, ...Mismatch[]];
}

/** Calls share a cause where one tool differs in one way at one place, or fails in the same words. */
export function causeOf(event: BodyOf<'verdict'>, excerpt?: Excerpt): string {
  const failed = event.refusal
    ? undefined
    : [excerpt?.legacy, excerpt?.candidate].find((side) => side?.kind === 'error');
  const wording = failed?.kind === 'error' ? failed.text.replace(VARYING_WORDS, '_') : undefined;
  return digestOf([event.tool, event.reason, whereOf(event), wording]).slice(0, ID_LENGTH);
}

/** The disputed ones among these, the largest group first. */
export function groupMismatches(compared: Iterable<Mismatch>): MismatchGroup[] {
  const byCause = new Map<string, Map<string, Mismatch>>();
  for (const { event, excerpt } of compared) {
    if (!isDisputed(event)) continue;
    const id = event.cause ?? causeOf(event, excerpt);
    byCause.set(id, (byCause.get(id) ?? new Map()).set(event.call, { event, excerpt }));
  }
  const groups = [...byCause].map(([id, byCall]): MismatchGroup => {
    const worth = ({ excerpt }: Mismatch): number => (excerpt ? (excerpt.redacted ? 1 : 2) : 0);
    const members = [...byCall.values()].sort((one, other) => worth(other) - worth(one)) as MismatchGroup['members'];
    const { event } = members[0];
    const expired = [...new Set(members.flatMap((member) => member.event.expired ?? []))];
    return {
      id,
      tool: event.tool,
      verdict: event.verdict,
      reason: event.reason,
      where: whereOf(event),
      expired,
      members,
    };
  });
  return groups.sort((one, other) => other.members.length - one.members.length || byText(one.id, other.id));
}

export function reproduceCommand(shim: string, call: string): string {
  return `cutover parity replay ${shim} --call ${call}`;
}

function whereOf({ differences, refusal, candidate }: BodyOf<'verdict'>): string | undefined {
  return differences?.[0]?.path.replace(/\[\d+\]/g, '[*]') ?? refusal ?? candidate?.code;
}
