import { CutoverError } from '../../core/errors.ts';
import { Routes, routeModes } from '../../legacy-shims/routes.ts';
import { legacyEntry } from '../config.ts';
import type { Invocation, Report } from '../invocation.ts';
import { openRuntime } from '../runtime.ts';

export async function route(invocation: Invocation): Promise<Report> {
  const [shim = '', written] = invocation.args;
  const to = routeModes.find((mode) => mode === written);
  if (!to)
    throw new CutoverError(
      'invalid_arguments',
      `"${written}" is not a mode.`,
      `Choose one of: ${routeModes.join(', ')}.`,
    );
  const { config, state, log } = await openRuntime(invocation);
  legacyEntry(config, shim);
  const from = await new Routes(state, log).move(shim, to);
  return { json: { shim, from, to }, text: from === to ? `${shim} is already in ${to}.` : `${shim}: ${from} → ${to}` };
}
