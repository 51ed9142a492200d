import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import proxyAddress from 'proxy-addr';

/**
 * Makes `request.socket.remoteAddress` the client's address, for everything that reads it afterwards.
 * That is the last one in `X-Forwarded-For` that is no trusted proxy's: a client can write all that stands before it.
 */
export function seeThrough(trustedProxies: readonly string[]): (request: IncomingMessage) => void {
  const isTrusted = proxyAddress.compile([...trustedProxies]);
  return (request) => {
    // A proxy uses one connection for one client after another.
    Reflect.deleteProperty(request.socket, 'remoteAddress');
    const value = proxyAddress(request, isTrusted);
    if (isIP(value)) Object.defineProperty(request.socket, 'remoteAddress', { value, configurable: true });
  };
}
