import type { EventOf, Mode } from '../../streams/events.ts';

export interface Signed {
  operator: string;
  at: number;
  note?: string;
}

export interface Move {
  at: number;
  from: Mode;
  to: Mode;
  /** Why the gate was overridden, if it was. */
  forced?: string;
  operator?: string;
}

/** What people did and decided. */
export interface Decisions {
  /** The latest for each item. */
  attestations: Map<string, Signed & { lost?: number }>;
  /** By the digest of the evidence, then by operator: when they approved it. */
  approvals: Map<string, Map<string, number>>;
  moves: Move[];
  /** Legacy has served a real call after a return to it. */
  rehearsedAt?: number;
  /** Since the last move, which was a return to `legacy` from a mode in which we answered. */
  returned: boolean;
}

export function emptyDecisions(): Decisions {
  return { attestations: new Map(), approvals: new Map(), moves: [], returned: false };
}

export function observeDecision(
  decisions: Decisions,
  event: EventOf<'attestation' | 'approval' | 'mode'>,
  at: number,
): void {
  if (event.type === 'attestation') {
    decisions.attestations.set(event.item, { operator: event.operator, at, note: event.note, lost: event.lost });
  } else if (event.type === 'approval') {
    decisions.approvals.set(
      event.evidence,
      (decisions.approvals.get(event.evidence) ?? new Map()).set(event.operator, at),
    );
  } else {
    const { from, to, forced, operator } = event;
    decisions.moves.push({ at, from, to, forced: forced?.reason, operator });
    if (from !== to) decisions.returned = to === 'legacy' && (from === 'canary' || from === 'unified');
  }
}

export function observeRehearsal(decisions: Decisions, call: EventOf<'call'>, at: number): void {
  if (decisions.returned && call.mode === 'legacy' && call.outcome === 'ok') decisions.rehearsedAt ??= at;
}
