import { z } from 'zod';
import { decisions } from './decisions.ts';

/** Raised only when a reader of the last version would misread an event. Added fields and types do not raise it. */
export const EVENT_VERSION = 1;

export const envelopeSchema = z.object({
  v: z.literal(EVENT_VERSION),
  id: z.string().describe('`writer-seq`. The same however often the event is delivered.'),
  at: z.iso.datetime(),
  writer: z.string().describe('One run of one process.'),
  seq: z.int().positive().describe("Counts the writer's events from 1, so that a missing one shows."),
  store: z.string().describe("The machine's file that the event was committed to."),
  position: z.int().positive().describe("Counts the store's events from 1, so that a missing writer shows too."),
});

export const modes = ['legacy', 'shadow', 'canary', 'unified'] as const;
export type Mode = (typeof modes)[number];

export const verdicts = ['match', 'vacuous', 'waived', 'inconclusive', 'skipped', 'mismatch'] as const;
export type Verdict = (typeof verdicts)[number];

/** Why a call was `skipped`, where its caller was or may have been answered by legacy and would not be by us. */
const breakingReasons = ['unknown_tool', 'not_a_read', 'function_refused', 'would_fail'] as const;

export const reasons = [
  ...breakingReasons,
  // Skipped, and no sign that a caller would break.
  'writes',
  'redacted',
  'both_refuse',
  'unproven',
  'legacy_unavailable',
  // Vacuous.
  'both_empty',
  'both_failed',
  // Inconclusive.
  'data_moved',
  'rows_open',
  // Mismatch.
  'legacy_failed',
  'candidate_failed',
  'format',
  'row_count',
  'order',
  'values',
] as const;
export type Reason = (typeof reasons)[number];

/** Whether the two sides answered a call differently, or we would refuse it though legacy may have taken it. */
export function isDisputed({ verdict, reason }: { verdict: Verdict; reason?: Reason }): boolean {
  return verdict === 'mismatch' || (verdict === 'skipped' && breakingReasons.some((breaking) => breaking === reason));
}

const plantKinds = ['dropped_row', 'changed_value', 'swapped_cells', 'changed_order'] as const;
export type PlantKind = (typeof plantKinds)[number];

/** What a piece of evidence was gathered on. */
const stamp = {
  shim: z.string(),
  build: z.string().describe("A digest of Cutover's code."),
  configuration: z.string().describe("A digest of the shim's entry, its product and its rules."),
};

const request = {
  caller: z.string().nullable().describe("The token's name. Null where the token was not valid."),
  client: z.string().optional().describe('The name that the client gives itself.'),
  address: z.string().optional(),
  harness: z.literal(true).optional().describe("Made by Cutover's own checks, not by a real caller."),
  endpoint: z.string().describe('`/mcp` is the empty string, and a shim is `legacy/NAME`.'),
  via: z
    .array(z.string())
    .readonly()
    .optional()
    .describe("Other gateways' endpoints that the call came through, by their own word."),
  trace: z.string().optional().describe('The W3C trace id that the call came with.'),
  tool: z.string(),
  product: z.string().nullable(),
  instance: z.string().nullable(),
  arguments: z.record(z.string(), z.unknown()),
  redacted: z.literal(true).optional().describe('Part of the arguments is hidden, so the call cannot be replayed.'),
};

const call = z.object({
  type: z.literal('call'),
  ...request,
  method: z.string().optional().describe('Set where this is not a tool call. `tool` then repeats it.'),
  server: z.string().optional().describe("Which of the gateway's servers it went to."),
  outcome: z.enum(['ok', 'error', 'refused']),
  code: z.string().optional(),
  ms: z.number(),
  digest: z.string().describe('Of the result.'),
  mode: z.enum(modes).optional().describe("The shim's mode."),
  side: z.enum(['legacy', 'unified']).optional().describe('Where the shim sent the call.'),
});

const intent = z
  .object({ type: z.literal('intent'), ...request })
  .describe('A call that changes something is about to run. Its `call` event follows, unless the process dies.');

const heartbeat = z.object({
  type: z.literal('heartbeat'),
  phase: z.enum(['start', 'alive', 'stop']),
  watching: z.array(z.string()).describe('The shims that this writer serves.'),
  transport: z.enum(['http', 'stdio']).optional(),
  running: z
    .record(z.string(), z.string())
    .optional()
    .describe('For each shim, the build and entry that it started on.'),
});

const mode = z.object({
  type: z.literal('mode'),
  shim: z.string(),
  from: z.enum(modes),
  to: z.enum(modes),
  canary: z
    .object({ percent: z.number(), callers: z.array(z.string()) })
    .optional()
    .describe('In `canary`, who gets our answers: this share of callers, and those named.'),
  forced: z.object({ reason: z.string(), blocking: z.array(z.string()) }).optional(),
  operator: z.string().optional().describe("Who made the move, where it was made with an operator's token."),
});

const switched = z.object({
  type: z.literal('switch'),
  kind: z.enum(['namespace', 'server', 'tool']),
  name: z.string(),
  on: z.boolean(),
  operator: z.string().optional(),
});

const token = z.object({ type: z.literal('token'), action: z.enum(['create', 'revoke']), name: z.string() });

const file = z
  .object({
    type: z.literal('file'),
    action: z.enum(['upload', 'download', 'delete']),
    caller: z.string(),
    address: request.address,
    endpoint: request.endpoint,
    uri: z.string().optional().describe("As it stands in a call's arguments."),
    size: z.int().optional(),
    sha256: z.string().optional().describe('In base64url.'),
    outcome: call.shape.outcome,
    code: call.shape.code,
  })
  .describe('A transfer of the file relay. A download is recorded before it starts, and again if it breaks off.');

const side = z.object({ ms: z.number(), failed: z.boolean(), code: z.string().optional() });

const verdict = z.object({
  type: z.literal('verdict'),
  ...stamp,
  source: z.enum(['shadow', 'replay', 'generated']),
  run: z.string().optional().describe('The replay that this verdict is part of, resumed or not.'),
  tool: z.string(),
  call: z.string().describe('A digest of the tool and its arguments: the same for the same call.'),
  shape: z.string().optional().describe('The fingerprint of the SQL, which ignores its literals.'),
  verdict: z.enum(verdicts),
  evidence: z.boolean().describe('Whether this counts toward retirement.'),
  reason: z.enum(reasons).optional().describe('Why it is not a match.'),
  refusal: z.string().optional().describe('The error code with which we turn the call away, so that it was not run.'),
  differences: z
    .array(
      z.object({ path: z.string(), reason: z.enum(reasons).optional(), legacy: z.string(), candidate: z.string() }),
    )
    .optional()
    .describe('Paths, and digests of what each side had there.'),
  legacy: side.optional(),
  candidate: side.optional(),
  cause: z.string().optional().describe('The id of the group that a disputed call belongs to.'),
  waivers: z
    .array(z.object({ name: z.string(), expires: z.iso.datetime() }))
    .optional()
    .describe('The waivers that this verdict rests on.'),
  expired: z.array(z.string()).optional().describe('Waivers that would have applied, had they not expired.'),
  fromRecord: z.literal(true).optional().describe('An earlier verdict was waived as recorded. Nothing was run.'),
  plants: z
    .object({ planted: z.int(), survived: z.array(z.enum(plantKinds)) })
    .optional()
    .describe('Changes planted in our answer, and the kinds of those that passed as evidence.'),
});

const uncompared = z
  .object({ type: z.literal('uncompared'), shim: z.string(), count: z.int() })
  .describe('Calls that shadowing dropped because its queue was full, it was stopping or it failed.');

const isolation = z.object({
  type: z.literal('isolation'),
  build: stamp.build,
  targets: z.record(z.string(), z.string()).describe('Each `product/instance`, with a digest of its configuration.'),
  seed: z.number(),
  calls: z.int(),
  held: z.boolean(),
  pairs: z.array(
    z.object({
      from: z.string(),
      to: z.string(),
      status: z.enum(['held', 'failed', 'unknown']),
      probes: z.int().describe('Calls to `from` that `to` would have answered differently.'),
    }),
  ),
});

const summary = z
  .object({
    type: z.literal('summary'),
    of: z.string().describe('The shim, or the empty string for what all shims share.'),
    format: z.int(),
    ledger: z.string().describe("Only Cutover's checklist reads it."),
  })
  .describe('All that the checklist needs of the events so far, so that they may expire.');

const body = z.discriminatedUnion('type', [
  call,
  intent,
  heartbeat,
  mode,
  token,
  switched,
  file,
  verdict,
  uncompared,
  isolation,
  summary,
  ...decisions,
]);

export const eventSchema = z.intersection(envelopeSchema, body);

export type EventBody = z.infer<typeof body>;
export type LogEvent = z.infer<typeof envelopeSchema> & EventBody;
export type BodyOf<Type extends EventBody['type']> = Extract<EventBody, { type: Type }>;
export type EventOf<Type extends EventBody['type']> = Extract<LogEvent, { type: Type }>;
export type Stamp = Pick<BodyOf<'verdict'>, 'shim' | 'build' | 'configuration'>;
