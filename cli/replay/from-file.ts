import { resolve } from 'node:path';
import { parseArgsStringToArgv } from 'string-argv';
import { CutoverError, cancelled } from '../../core/errors.ts';
import { Secrets } from '../../core/secrets.ts';
import { presets } from '../../legacy-shims/presets/index.ts';
import { Bench } from '../../parity/bench.ts';
import { AnyServers, anyFormat, type Server } from '../../parity/replay/any-servers.ts';
import { callsIn, readCallFile } from '../../parity/replay/call-file.ts';
import { Spool } from '../../parity/replay/spool.ts';
import { type Item, replay, stoppingAtOutage } from '../../parity/replay.ts';
import { callDigest } from '../../parity/shape.ts';
import { readWaivers } from '../../parity/waivers/file.ts';
import { addSecretsOf } from '../../unified-server/mcp/address.ts';
import { type Address, Upstream } from '../../unified-server/mcp/upstream.ts';
import { type Invocation, type Report, untilAborted } from '../invocation.ts';
import type { FileOptions } from './options.ts';
import { noSuchCall, reportOn, withoutSecrets } from './report.ts';

type Side = 'legacy' | 'candidate';

export async function replayFile(invocation: Invocation, options: FileOptions): Promise<Report> {
  const { cwd, signal, shutdown } = invocation;
  const format = options.preset ? presets[options.preset] : anyFormat;
  const waivers =
    options.waivers === undefined ? [] : readWaivers({ path: resolve(cwd, options.waivers), losses: format.losses });
  const secrets = new Secrets();
  const addresses = {
    legacy: addressIn('legacy', options, invocation, secrets),
    candidate: addressIn('candidate', options, invocation, secrets),
  };
  const calls = shutdown.own(new Spool());
  await readCallFile(resolve(cwd, options.calls), calls);

  async function reach(side: Side): Promise<Server> {
    const source = shutdown.own(new Upstream(`the ${side} server`, addresses[side]));
    // A server that never finishes its handshake must not hold up Ctrl-C.
    const interrupted = untilAborted(signal).then(() => Promise.reject(cancelled()));
    return { source, tools: await Promise.race([source.listTools({ signal }), interrupted]) };
  }

  return withoutSecrets(secrets, async () => {
    const [legacy, candidate] = await Promise.all([reach('legacy'), reach('candidate')]);
    const allowed = { functions: new Set(options.allowFunction), tools: new Set(options.allowTool) };
    const servers = new AnyServers(legacy, candidate, format, allowed);
    const bench = new Bench({ sides: stoppingAtOutage(servers.sides), waivers: () => waivers });

    async function* items(): AsyncIterable<Item> {
      for await (const { line, call } of callsIn(calls)) {
        if (options.call && !callDigest(call).startsWith(options.call)) continue;
        yield { from: 'file', line, call, settled: servers.screen(call) };
        if (options.call) return;
      }
      if (options.call) throw noSuchCall(options.call, 'the file');
    }
    return reportOn(replay(items(), bench, signal, options), invocation, {
      title: options.calls,
      total: options.call ? 1 : calls.length,
      secrets,
      reproduce: (call) => `add --call ${call}`,
    });
  });
}

function addressIn(side: Side, options: FileOptions, { environment, cwd }: Invocation, secrets: Secrets): Address {
  const invalid = (flag: string, problem: string): CutoverError =>
    new CutoverError('invalid_arguments', `--${side}${flag}: ${problem}`, 'Add --help to see the options.');
  const valuesOf = (flag: string, pairs: string[]): Record<string, string> =>
    Object.fromEntries(
      pairs.map((pair) => {
        // What follows the name may be the secret itself, given by mistake, so it is never repeated.
        const [, name, variable = name] = /^([\w-]+)(?:=(.*))?$/s.exec(pair) ?? [];
        const value = variable === undefined ? undefined : environment[variable];
        if (name && value !== undefined) return [name, value];
        throw invalid(flag, `write ${name ?? 'NAME'}=VARIABLE, with the name of an environment variable that is set`);
      }),
    );
  const [headers, env] = [valuesOf('-header', options[`${side}Header`]), valuesOf('-env', options[`${side}Env`])];
  addSecretsOf({ headers, env }, secrets);

  const target = options[side];
  if (/^[a-z][a-z\d+.-]*:\/\//i.test(target)) {
    if (!/^https?:/i.test(target) || !URL.canParse(target))
      throw invalid('', 'must be an http:// or https:// URL, or a command line');
    if (Object.keys(env).length > 0) throw invalid('-env', 'goes only with a command line');
    return { url: target, headers };
  }
  if (Object.keys(headers).length > 0) throw invalid('-header', 'goes only with a URL');
  const [command = '', ...args] = parseArgsStringToArgv(target);
  addSecretsOf({ args }, secrets);
  return { command, args, env, cwd };
}
