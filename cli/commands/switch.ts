import { CutoverError } from '../../core/errors.ts';
import { checkSwitchable, Switches } from '../../unified-server/gateway/switches.ts';
import type { Invocation, Report } from '../invocation.ts';
import { openRuntime } from '../runtime.ts';
import { printable } from '../table.ts';

export async function flip(invocation: Invocation): Promise<Report> {
  const [kind = '', name = '', position] = invocation.args;
  if (position !== 'on' && position !== 'off')
    throw new CutoverError('invalid_arguments', `"${position}" is not a position.`, 'Write on or off.');
  const { config, state, log } = await openRuntime(invocation);
  const on = position === 'on';
  await new Switches(state, log).set(checkSwitchable(config, kind, name), name, on);
  return { json: { kind, name, on }, text: printable(`The ${kind} ${name} is ${position}.`) };
}
