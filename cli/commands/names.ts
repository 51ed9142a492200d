import { cancelled, messageOf } from '../../core/errors.ts';
import { NameDiff, type NameRow } from '../../parity/names.ts';
import { isUseOf } from '../../parity/usage.ts';
import { eventsOf } from '../../streams/event-log.ts';
import { harnessContext } from '../../unified-server/mcp/tool-source.ts';
import type { Invocation, Report } from '../invocation.ts';
import { openRuntime } from '../runtime.ts';
import { openCatalogue } from '../server.ts';
import { openPairing } from '../shims.ts';
import { printable, table } from '../table.ts';

interface ShimNames {
  shim: string;
  holds: boolean;
  tools: NameRow[];
}

export async function names(invocation: Invocation): Promise<Report> {
  const { args, signal, stderr } = invocation;
  const runtime = await openRuntime(invocation);
  const builtIn = openCatalogue(runtime);
  const chosen = args[0] === undefined ? [...runtime.config.legacy.keys()] : [args[0]];
  const diffs = await Promise.all(
    chosen.map(async (shim) => {
      const pairing = openPairing(runtime, shim, builtIn);
      // What callers used is in the log, so the answer does not depend on a server that may be switched off.
      const legacy = await pairing.legacy.listTools(harnessContext(signal)).catch((error) => {
        stderr.write(`${printable(runtime.secrets.hide(messageOf(error)))}\n`);
        return undefined;
      });
      return { shim, diff: new NameDiff(await pairing.offeredTools(), legacy) };
    }),
  );
  for await (const event of eventsOf(runtime.log)) {
    if (signal.aborted) throw cancelled();
    for (const { shim, diff } of diffs) if (isUseOf(shim, event)) diff.add(event);
  }

  const shims = diffs.map(({ shim, diff }): ShimNames => {
    const tools = diff.rows();
    return { shim, holds: tools.every(({ breaking }) => breaking === 0), tools };
  });
  const holds = shims.every((one) => one.holds);
  return { json: { holds, shims }, text: shims.map(describe).join('\n\n') || 'No legacy server is configured.', holds };
}

function describe({ shim, holds, tools }: ShimNames): string {
  const used = tools.filter(({ calls }) => calls > 0);
  const yesOrNo = (value: boolean | null): string => (value === null ? '?' : value ? 'yes' : 'no');
  const rows = used.map(({ tool, calls, arguments: passed, legacy, offered, breaking, problems }) => [
    tool,
    calls,
    passed.join(',') || '-',
    yesOrNo(legacy),
    yesOrNo(offered),
    breaking > 0 ? `${breaking} would break: ${problems.join('; ')}` : '',
  ]);
  const unused = (title: string, test: (row: NameRow) => boolean): string[] => {
    const listed = tools.filter((row) => row.calls === 0 && test(row)).map(({ tool }) => tool);
    return listed.length > 0 ? [printable(`${title}: ${listed.join(', ')}`)] : [];
  };
  const summary = holds ? 'we offer all that callers use' : 'callers use what we do not offer';
  return [
    `${shim}: ${used.length > 0 ? summary : 'no calls are logged yet'}`,
    ...(used.length > 0 ? [table([['TOOL', 'CALLS', 'ARGUMENTS', 'LEGACY', 'OURS', ''], ...rows])] : []),
    ...unused('Unused, and only legacy has them', ({ offered }) => !offered),
    ...unused('Unused, and only we have them', ({ legacy }) => legacy === false),
  ].join('\n');
}
