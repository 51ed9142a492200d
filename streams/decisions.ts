import { z } from 'zod';

const shim = z.string();
const operator = z.string().describe("The name of the operator's token.");
const evidence = z.string().describe('A digest of what was decided on.');

const attestation = z
  .object({
    type: z.literal('attestation'),
    shim,
    operator,
    item: z.string().describe("`bypass`, `coverage`, `tool:NAME` or one of the team's own items."),
    note: z.string().optional(),
    lost: z.int().optional().describe('With `coverage`, how many missing events the operator accepts.'),
  })
  .describe('An operator vouches for what no machine can check.');

const approval = z.object({ type: z.literal('approval'), shim, operator, evidence });

const retirement = z.object({
  type: z.literal('retirement'),
  shim,
  operator: operator.optional(),
  dossier: z.string().describe('Its digest.'),
});

const brownout = z.object({
  type: z.literal('brownout'),
  shim,
  windows: z.array(z.object({ from: z.iso.datetime(), until: z.iso.datetime() })).describe('None ends a brownout.'),
});

/** The events of what people decide about a legacy server. */
export const decisions = [attestation, approval, retirement, brownout] as const;
