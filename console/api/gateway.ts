import { z } from 'zod';
import { CutoverError } from '../../core/errors.ts';
import { isOperatorOf } from '../../decommission/gate.ts';
import { checkSwitchable } from '../../unified-server/gateway/switches.ts';
import type { Overview } from '../../unified-server/gateway/tree.ts';
import { type ApiRequest, contextOf, inputOf } from './request.ts';

const MAX_NAME_LENGTH = 1000;

export async function gateway(request: ApiRequest): Promise<Overview> {
  authorise(request);
  const { secrets, overview } = request.sources;
  return secrets.hideIn(await overview(contextOf(request)));
}

export async function flip(request: ApiRequest): Promise<{ on: boolean }> {
  authorise(request);
  const { config, switches } = request.sources.gateway;
  const { kind, name, on } = inputOf(request, {
    kind: z.enum(['namespace', 'server', 'tool']),
    name: z.string().min(1).max(MAX_NAME_LENGTH),
    on: z.boolean(),
  });
  // What is off may have left the configuration since, and must still be able to come off the list.
  if (!switches.off().has(`${kind}/${name}`)) checkSwitchable(config, kind, name);
  await switches.set(kind, name, on, request.operator.name);
  return { on };
}

function authorise({ operator }: ApiRequest): void {
  if (isOperatorOf(operator, '*/*')) return;
  throw new CutoverError(
    'forbidden',
    'The gateway belongs to no product, so only operators of every product see it.',
    "Sign in with a token created with `--scope operator --grant '*/*'`.",
  );
}
