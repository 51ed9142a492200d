import { z } from 'zod';
import { CutoverError } from '../../core/errors.ts';
import type { Canary } from '../../legacy-shims/canary.ts';
import type { Setting } from '../../legacy-shims/routes.ts';
import { type Mode, modes } from '../../streams/events.ts';
import { blockedReport } from '../checklist-report.ts';
import { openGate } from '../gate.ts';
import type { Invocation, Report } from '../invocation.ts';
import { parseOptions } from '../options.ts';
import { openRuntime } from '../runtime.ts';
import { printable } from '../table.ts';

const DEFAULT_PERCENT = 10;
const PERCENT = 'must be a number from 0 to 100';

const optionsSchema = z.object({
  percent: z
    .string()
    .regex(/^\d+(\.\d+)?%?$/, PERCENT)
    .transform(Number.parseFloat)
    .pipe(z.number().max(100, PERCENT))
    .optional(),
  caller: z.array(z.string().min(1, 'must not be empty')).optional(),
  force: z.boolean().default(false),
  reason: z.string().trim().min(1, 'must not be empty').optional(),
});

export async function route(invocation: Invocation): Promise<Report> {
  const [shim = '', written] = invocation.args;
  const to = modes.find((mode) => mode === written);
  if (!to) throw mistake(`"${written}" is not a mode.`, `Choose one of: ${modes.join(', ')}.`);
  const options = parseOptions(optionsSchema, invocation.options);
  const canary = canaryOf(to, options);
  const { force, reason } = options;
  if (force !== (reason !== undefined))
    throw mistake('--force and --reason go together.', 'A forced move is recorded with its reason.');

  const moved = ({ mode: from }: Setting): Report => {
    const change = from === to ? `${shim} is already in ${to}` : `${shim}: ${from} → ${to}`;
    return { json: { shim, from, to, canary }, text: canary ? `${change}, now for ${describe(canary)}` : change };
  };
  return openGate(await openRuntime(invocation), shim)
    .move({ mode: to, canary }, reason)
    .then(moved, blockedReport);
}

function canaryOf(to: Mode, { percent, caller }: z.infer<typeof optionsSchema>): Canary | undefined {
  const given = percent !== undefined || caller !== undefined;
  const hint = 'For example: `cutover route NAME canary --percent 10 --caller nightly-report`.';
  if (to !== 'canary' && given) throw mistake('--percent and --caller go only with canary.', hint);
  if (to !== 'canary') return undefined;
  return { percent: percent ?? (given ? 0 : DEFAULT_PERCENT), callers: [...new Set(caller)].sort() };
}

function describe({ percent, callers }: Canary): string {
  return printable([...callers, `${percent}% of ${callers.length > 0 ? 'other ' : ''}callers`].join(', '));
}

function mistake(message: string, hint: string): CutoverError {
  return new CutoverError('invalid_arguments', message, hint);
}
