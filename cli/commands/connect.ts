import { finished } from 'node:stream/promises';
import { CutoverError } from '../../core/errors.ts';
import { localPrincipal, ROOT_ENDPOINT } from '../../unified-server/access/principal.ts';
import { AllowedFolders } from '../../unified-server/files/allowed-folders.ts';
import { bridge } from '../../unified-server/files/bridge.ts';
import { serveOverStreams } from '../../unified-server/mcp/stdio.ts';
import { Upstream } from '../../unified-server/mcp/upstream.ts';
import { type Invocation, untilAborted } from '../invocation.ts';

export async function connect(invocation: Invocation<{ allow?: string[] }>): Promise<undefined> {
  const { args, options, environment, cwd, stdin, stdout, shutdown, signal } = invocation;
  const url = urlOf(args[0] ?? '');
  const remote = { url: url.href, headers: headersFor(environment.CUTOVER_TOKEN?.trim()) };
  const folders = await AllowedFolders.open(options.allow ?? [], cwd);
  const upstream = shutdown.own(new Upstream(url.origin + url.pathname, remote));
  shutdown.own(
    serveOverStreams(bridge(upstream, remote, folders), {
      input: stdin,
      output: stdout,
      principal: () => localPrincipal(ROOT_ENDPOINT),
    }),
  );
  await Promise.race([finished(stdin).catch(() => {}), untilAborted(signal)]);
}

function urlOf(written: string): URL {
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new CutoverError(
    'invalid_arguments',
    'The address must be an http:// or https:// URL, without credentials.',
    'Give one such as https://gateway.example/mcp/work, and put the token in CUTOVER_TOKEN.',
  );
}

function headersFor(token: string | undefined): Record<string, string> {
  if (!token) return {};
  if (/^[!-~]+$/.test(token)) return { authorization: `Bearer ${token}` };
  // `fetch` would refuse it too, and quote it in its error.
  throw new CutoverError('invalid_arguments', 'CUTOVER_TOKEN is not one word.', 'Set it to the token alone.');
}
