import { z } from 'zod';
import { CutoverError } from '../../core/errors.ts';
import { type Gate, isOperatorOf } from '../../decommission/gate.ts';
import type { Principal } from '../../unified-server/access/principal.ts';
import type { CallContext } from '../../unified-server/mcp/tool-source.ts';
import type { Sources } from '../sources.ts';

/** A request of an operator who has signed in. */
export interface ApiRequest {
  sources: Sources;
  operator: Principal;
  /** The query's parameters, or the body. */
  input: unknown;
  address?: string;
  /** Aborted once nobody waits for the answer. */
  signal: AbortSignal;
}

export type Handler = (request: ApiRequest) => Promise<object>;

export function inputOf<Shape extends z.ZodRawShape>({ input }: ApiRequest, shape: Shape): z.infer<z.ZodObject<Shape>> {
  const parsed = z.object(shape).safeParse(input);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) => [...path, message].join(': '));
  throw new CutoverError('invalid_arguments', `${problems.join('; ')}.`, 'Correct that, and try again.');
}

/** The only way to a gate. A shim that is not granted reads as one that does not exist. */
export async function grantedGate(request: ApiRequest): Promise<Gate> {
  const { sources, operator } = request;
  const { shim } = inputOf(request, { shim: z.string() });
  const target = sources.shims.get(shim);
  if (target !== undefined && isOperatorOf(operator, target)) return sources.gateOf(shim);
  throw new CutoverError('not_found', 'No such legacy server is granted to you.', 'Choose one from the list.');
}

export function grantedTargets({ sources, operator }: ApiRequest): string[] {
  return Object.keys(sources.targets).filter((target) => isOperatorOf(operator, target));
}

export function contextOf({ operator, address, signal }: ApiRequest): CallContext {
  return { principal: operator, client: 'console', address, signal };
}
