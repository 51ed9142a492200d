import { z } from 'zod';
import { CutoverError } from '../../core/errors.ts';
import { type Checklist, checklistOf, type Judged } from '../../decommission/checklist.ts';
import type { Case } from '../../decommission/criteria/criterion.ts';
import { Blocked } from '../../decommission/gate.ts';
import { modes } from '../../streams/events.ts';
import { type ApiRequest, grantedGate, grantedTargets, inputOf } from './request.ts';

const TARGET = /[\p{L}\p{M}\p{N}_.-]+\/[\p{L}\p{M}\p{N}_.-]+/gu;
const remark = z.string().trim().min(1, 'must not be empty').max(2000).optional();

export interface Review extends Checklist {
  /** `attestable` holds the items that an operator can attest toward that criterion. */
  criteria: (Judged & { attestable: string[] })[];
  approvers: string[];
  approvalsNeeded: number;
  /** The move that is in force, if it overrode the gate. */
  forced?: { reason: string; operator?: string };
}

/** Writes no heartbeat, as a page asks again and again. Approving and retiring judge afresh, after one. */
export async function checklist(request: ApiRequest): Promise<Review> {
  const granted = grantedTargets(request);
  const withoutOthers = (detail: string): string =>
    detail.replace(TARGET, (name) => {
      const stop = name.endsWith('.') && !granted.includes(name) ? '.' : '';
      return granted.includes(name.slice(0, name.length - stop.length)) ? name : `another product${stop}`;
    });

  return (await grantedGate(request)).review((given) => {
    const { ready, evidence, criteria } = checklistOf(given);
    const { approvals, moves } = given.ledger.decisions;
    const move = moves.at(-1);
    return {
      ready,
      evidence,
      criteria: criteria.map((judged) => ({
        ...judged,
        detail: judged.id === 'isolation' ? withoutOthers(judged.detail) : judged.detail,
        attestable: attestable(judged, given),
      })),
      approvers: [...(approvals.get(evidence)?.keys() ?? [])],
      approvalsNeeded: given.settings.approval.operators,
      forced: move?.forced === undefined ? undefined : { reason: move.forced, operator: move.operator },
    };
  }, request.signal);
}

/** What the criterion asks to have signed off. Its detail quotes callers' SQL, so it can ask only for its own items. */
export function attestable({ id, status, detail }: Judged, { ledger, subject }: Case): string[] {
  if (status === 'pass') return [];
  const tools = id === 'parity' ? [...ledger.tools.keys()].map((tool) => `tool:${tool}`) : [];
  return [id, ...tools].filter((item) => detail.includes(`\`decommission attest ${subject.stamp.shim} ${item}\``));
}

export async function attest(request: ApiRequest): Promise<{ item: string }> {
  const gate = await grantedGate(request);
  const { item, note } = inputOf(request, { item: z.string(), note: remark });
  await gate.attest(request.operator, item, note && request.sources.secrets.hide(note));
  return { item };
}

export async function approve(request: ApiRequest): Promise<{ ready: boolean }> {
  const gate = await grantedGate(request);
  const { evidence } = inputOf(request, { evidence: z.string().min(12, 'must be the digest that you reviewed') });
  return { ready: (await gate.approve(request.operator, evidence)).ready };
}

export async function retire(request: ApiRequest): Promise<{ files: string[] }> {
  return { files: (await (await grantedGate(request)).retire(request.operator)).files };
}

/** A `reason` forces the move. */
export async function mode(request: ApiRequest): Promise<{ from: string; to: string }> {
  const gate = await grantedGate(request);
  const { mode, canary, reason } = inputOf(request, {
    mode: z.enum(modes),
    canary: z
      .object({
        percent: z.number().min(0).max(100),
        callers: z
          .array(z.string().min(1).max(200))
          .max(1000)
          .transform((callers) => [...new Set(callers)].sort()),
      })
      .optional(),
    reason: remark,
  });
  if ((mode === 'canary') !== (canary !== undefined)) {
    const message = 'A share and named callers go with `canary`, and only with it.';
    throw new CutoverError('invalid_arguments', message, 'Correct that, and try again.');
  }
  const recorded = reason && request.sources.secrets.hide(reason);
  try {
    return { from: (await gate.move({ mode, canary }, recorded, request.operator.name)).mode, to: mode };
  } catch (error) {
    if (!(error instanceof Blocked)) throw error;
    throw new CutoverError(error.code, error.message, 'To go on anyway, override the gate and give a reason.');
  }
}
