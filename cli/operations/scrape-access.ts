import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import proxyAddress from 'proxy-addr';
import { CutoverError } from '../../core/errors.ts';
import { bearerOf } from '../../unified-server/mcp/http-messages.ts';
import type { Runtime } from '../runtime.ts';

const FORWARDING_HEADERS = ['forwarded', 'x-forwarded-for', 'x-real-ip', 'via'];
const HINT = 'Send `Authorization: Bearer TOKEN`, with one from `cutover token create --scope operator`.';

/** Metrics name products and tools, so only this machine and operators read them. Gives the reason to refuse. */
export function scrapeGuard({
  config: { trustedProxies, publicUrl },
  tokens,
}: Pick<Runtime, 'config' | 'tokens'>): (request: IncomingMessage) => CutoverError | undefined {
  const isLoopback = proxyAddress.compile('loopback');
  const isProxy = proxyAddress.compile([...trustedProxies]);

  function isLocal({ socket: { remoteAddress = '' }, headers }: IncomingMessage): boolean {
    const mayBeProxied = publicUrl || isProxy(remoteAddress, 0) || FORWARDING_HEADERS.some((name) => name in headers);
    // A web page can point a name of its own at loopback, but then sends that name.
    const host = (headers.host ?? '').replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1');
    return isLoopback(remoteAddress, 0) && !mayBeProxied && (host === 'localhost' || isIP(host) !== 0);
  }

  return (request) => {
    if (isLocal(request)) return undefined;
    const token = bearerOf(request);
    const principal = token === undefined ? undefined : tokens.authenticate(token);
    if (principal?.scopes.includes('operator')) return undefined;
    return new CutoverError(principal ? 'forbidden' : 'unauthenticated', "Metrics need an operator's token.", HINT);
  };
}
