import { drained } from '../../core/shutdown.ts';
import { counted } from '../../core/words.ts';
import type { Gateway } from '../../unified-server/gateway/gateway.ts';
import { harnessContext, type ToolSource } from '../../unified-server/mcp/tool-source.ts';
import type { Runtime } from '../runtime.ts';
import { openPairing, stampOf } from '../shims.ts';
import { type Finding, failed } from './finding.ts';

/** A launcher such as npx may first have to fetch the server. */
const START_MS = 60_000;
const FIX = 'Check its `command`, `args` and `env`, or its `url` and `headers`.';

export async function checkLegacy(
  runtime: Runtime,
  name: string,
  builtIn: ToolSource,
  signal: AbortSignal,
): Promise<Finding[]> {
  const subject = `legacy ${name}`;
  try {
    stampOf(runtime.config, name);
    const pairing = openPairing(runtime, name, builtIn);
    const offered = new Set((await pairing.offeredTools()).map((tool) => tool.name));
    const tools = await pairing.legacy.listTools(harnessContext(signal)).catch((error) => failed(subject, error, FIX));
    if (!Array.isArray(tools)) return [tools];
    const shared = tools.filter((tool) => offered.has(tool.name)).length;
    const message = `It lists ${counted(tools.length, 'tool')}, of which the shim has ${shared} in \`unified\`.`;
    return [
      shared > 0
        ? { subject, status: 'ok', message }
        : { subject, status: 'warn', message, fix: 'Set its `preset` or `mapping`.' },
    ];
  } catch (error) {
    return [failed(subject, error)];
  }
}

/** With each caller's credentials, where it has those. */
export async function checkServer(gateway: Gateway, name: string, signal: AbortSignal): Promise<Finding[]> {
  const { enabled, callers = { doctor: {} } } = gateway.config.servers.get(name) ?? {};
  if (!enabled) return [{ subject: `server ${name}`, status: 'ok', message: 'It is switched off, and was not tried.' }];
  const findings: Finding[] = [];
  for (const caller of Object.keys(callers)) {
    const subject = caller === 'doctor' ? `server ${name}` : `server ${name} for ${caller}`;
    const context = harnessContext(signal);
    const provider = gateway.providerOf(name, { ...context.principal, name: caller });
    await provider.wake(context);
    await drained(() => !provider.starting || signal.aborted, START_MS);
    if (provider.error || provider.starting)
      findings.push(failed(subject, provider.error ?? 'It has not answered.', FIX));
    else findings.push({ subject, status: 'ok', message: `It lists ${counted(provider.offer.tools.length, 'tool')}.` });
  }
  return findings;
}
