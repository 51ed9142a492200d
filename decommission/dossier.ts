import { z } from 'zod';
import { digestOf } from '../core/digest.ts';
import { canonicalJson } from '../core/json.ts';
import { counted } from '../core/words.ts';
import { CallCheck } from '../parity/call-check.ts';
import type { Format } from '../parity/format.ts';
import type { LogEvent } from '../streams/events.ts';
import type { Tool } from '../unified-server/mcp/tool-source.ts';
import { type Checklist, checklistOf } from './checklist.ts';
import { type Case, type Criterion, findingSchema } from './criteria/criterion.ts';
import { reachOf } from './ledger/continuity.ts';
import { speaksAgainst } from './ledger/ledger.ts';
import { ledgerOf } from './ledger/summary.ts';
import { viewOf } from './ledger/view.ts';
import { criteriaSchema, writtenSettings } from './settings.ts';

/** A decision to retire, with all that is needed to compute it again from an exported log. It holds no secret. */
export const dossierSchema = z.object({
  version: z.literal(1),
  decidedAt: z.iso.datetime(),
  ready: z.boolean(),
  evidence: z.string(),
  criteria: z.array(findingSchema.extend({ id: z.string(), lowered: z.array(z.string()).optional() })),
  moves: z.array(
    z.object({
      at: z.iso.datetime(),
      from: z.string(),
      to: z.string(),
      forced: z.string().optional(),
      operator: z.string().optional(),
    }),
  ),
  /** The last position that the decision saw of each machine's events. */
  reach: z.record(z.string(), z.int()),
  settings: z.record(z.string(), z.unknown()),
  subject: z.object({
    stamp: z.object({ shim: z.string(), build: z.string(), configuration: z.string() }),
    target: z.string(),
    targets: z.record(z.string(), z.string()),
    waivers: z.record(z.string(), z.number()),
    dialect: z.record(z.string(), z.unknown()),
    builtInNames: z.array(z.string()),
    offered: z.array(z.looseObject({ name: z.string(), inputSchema: z.looseObject({}) })),
  }),
});

export type Dossier = z.infer<typeof dossierSchema>;

export function dossierOf(given: Case): Dossier {
  const { ledger, subject, settings, now } = given;
  const { stamp, target, targets, waivers, dialect, builtInNames, offered } = subject;
  return {
    version: 1,
    decidedAt: new Date(now).toISOString(),
    ...checklistOf(given),
    moves: ledger.decisions.moves.map((move) => ({ ...move, at: new Date(move.at).toISOString() })),
    reach: reachOf(ledger.continuity),
    settings: writtenSettings(settings),
    subject: {
      stamp,
      target,
      targets,
      waivers,
      dialect,
      builtInNames: [...builtInNames],
      offered: [...offered.tools.values()],
    },
  };
}

export interface Verification {
  holds: boolean;
  /** What the log gives otherwise than the dossier says. */
  differences: string[];
  recomputed: Checklist;
}

/** Computes a dossier's decision again, from the events that it saw. `format` is what its `dialect` stands for. */
export async function verifyDossier(
  dossier: Dossier,
  events: () => AsyncIterable<LogEvent>,
  format: Format,
  ownCriteria: readonly Criterion[] = [],
): Promise<Verification> {
  const { builtInNames, offered, ...rest } = dossier.subject;
  const subject = {
    ...rest,
    format,
    ownCriteria,
    builtInNames: new Set(builtInNames),
    offered: new CallCheck(offered as Tool[]),
  };
  let retired = false;
  let overlooked = 0;
  async function* seen(): AsyncIterable<LogEvent> {
    overlooked = 0;
    for await (const event of events()) {
      if (event.position <= (dossier.reach[event.store] ?? 0)) yield event;
      else if (event.type === 'retirement')
        retired ||= event.shim === subject.stamp.shim && event.dossier === digestOf(dossier);
      else if (event.at < dossier.decidedAt && speaksAgainst(event, subject.stamp.shim)) overlooked++;
    }
  }
  const ledger = viewOf(await ledgerOf(subject.stamp.shim, seen), subject);
  const again = dossierOf({
    ledger,
    subject,
    settings: criteriaSchema.parse(dossier.settings),
    now: Date.parse(dossier.decidedAt),
  });

  const differs = (one: unknown, other: unknown): boolean => canonicalJson(one) !== canonicalJson(other);
  const { ready, evidence, criteria } = again;
  const differences = [
    !retired && 'The log records no retirement with this dossier, so one of the two was changed or cut short.',
    differs(again.reach, dossier.reach) && 'The log lacks events that the decision saw.',
    overlooked > 0 && `The decision did not see ${counted(overlooked, 'earlier event')} against it.`,
    evidence !== dossier.evidence && 'The digest of the evidence is another.',
    ...dossier.criteria
      .filter(({ id }) => !criteria.some((recomputed) => recomputed.id === id))
      .map(({ id }) => `${id} cannot be computed again. Give the extension that defines it, with --extension.`),
    ...criteria
      .filter(({ status }) => status !== 'pass')
      .map(({ id, status, detail }) => `${id} is ${status}: ${detail}`),
  ].filter((difference) => difference !== false);
  return { holds: differences.length === 0, differences, recomputed: { ready, evidence, criteria } };
}
