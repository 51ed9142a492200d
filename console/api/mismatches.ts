import { z } from 'zod';
import { openMismatches } from '../../decommission/open-mismatches.ts';
import type { Excerpt, StoredExcerpt } from '../../parity/excerpts.ts';
import { type MismatchGroup, reproduceCommand } from '../../parity/mismatches.ts';
import { isGranted } from '../../unified-server/access/principal.ts';
import { type ApiRequest, grantedGate, inputOf } from './request.ts';

const MAX_GROUPS = 200;

export interface Mismatches {
  groups: (Omit<MismatchGroup, 'members'> & { calls: number })[];
  groupCount: number;
  /** The group that was asked for, or else the largest. */
  chosen?: { id: string; examples: { excerpt: Excerpt; reproduce: string }[] };
}

export async function mismatches(request: ApiRequest): Promise<Mismatches> {
  const gate = await grantedGate(request);
  const { group: id } = inputOf(request, { group: z.string().optional() });
  const groups = await openMismatches(gate, request.sources.state);
  const chosen = groups.slice(0, MAX_GROUPS).find((group) => group.id === id) ?? groups[0];
  const examples = chosen?.members.flatMap((member) => {
    const excerpt = member.excerpt as StoredExcerpt | undefined;
    // An excerpt may be from a time when the shim stood for another product.
    if (!excerpt || !isGranted(request.operator, excerpt.product, excerpt.instance)) return [];
    return { excerpt, reproduce: reproduceCommand(gate.shim, member.event.call) };
  });
  return {
    groups: groups.slice(0, MAX_GROUPS).map(({ members, ...group }) => ({ ...group, calls: members.length })),
    groupCount: groups.length,
    chosen: chosen && { id: chosen.id, examples: examples ?? [] },
  };
}
