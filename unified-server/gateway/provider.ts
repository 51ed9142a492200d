import type { CutoverError } from '../../core/errors.ts';
import { type Answer, type CallContext, failure, type OtherRequest, type ToolSource } from '../mcp/tool-source.ts';
import type { Offer } from './offer.ts';

export interface Health {
  status: 'idle' | 'starting' | 'up' | 'down';
  /** Why it is down. */
  error?: string;
}

/** What an endpoint needs of whatever stands behind a server's name. */
export interface Provider {
  readonly offer: Offer;
  /** Why it cannot be reached, if it cannot. */
  readonly error: CutoverError | undefined;
  /** It has not answered its first listing yet. */
  readonly starting: boolean;
  readonly closed: boolean;
  /** It says that it has resources, even if it lists none. */
  readonly hasResources?: boolean;
  /** Starts it or renews its offer, if that is due. Gives a promise only where a listing should wait. */
  wake(context: CallContext): Promise<unknown> | undefined;
  /** Looks again now, for a name that a caller knows and we do not. */
  recheck(context: CallContext): Promise<unknown>;
  send<Result>(work: (source: ToolSource) => Promise<Answer<Result>>): Promise<Answer<Result | Answer['result']>>;
}

export async function forward(
  { provider, server }: { provider: Provider; server: string },
  request: OtherRequest,
  context: CallContext,
): Promise<Answer<Record<string, unknown>>> {
  const answer = await provider.send(
    async (source) => (await source.request?.(request, context)) ?? failure(new Error('It takes only tool calls.')),
  );
  return { ...answer, server };
}
