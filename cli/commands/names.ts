import { resolve } from 'node:path';
import { CutoverError, cancelled, messageOf } from '../../core/errors.ts';
import { counted } from '../../core/words.ts';
import { RESOURCE_READ } from '../../legacy-shims/requests.ts';
import { CallCheck } from '../../parity/call-check.ts';
import { readNameList } from '../../parity/name-list.ts';
import { NameDiff, type NameRow } from '../../parity/names.ts';
import { isUseOf } from '../../parity/usage.ts';
import { eventsOf } from '../../streams/event-log.ts';
import { harnessContext } from '../../unified-server/mcp/tool-source.ts';
import { bookkeeperOf } from '../bookkeeping.ts';
import { openCatalogue } from '../catalogue.ts';
import { ExpiredUse } from '../expired-use.ts';
import type { Case, Invocation, Report } from '../invocation.ts';
import { openRuntime } from '../runtime.ts';
import { openPairing } from '../shims.ts';
import { printable, table } from '../table.ts';

interface ShimNames {
  shim: string;
  holds: boolean;
  tools: NameRow[];
}

export async function names(invocation: Invocation<{ used?: string[] }>): Promise<Report> {
  const { args, options, cwd, signal, stderr } = invocation;
  const listed = (options.used ?? []).flatMap((file) => readNameList(resolve(cwd, file)));
  const runtime = await openRuntime(invocation);
  const builtIn = openCatalogue(runtime);
  const chosen = args[0] === undefined ? [...runtime.config.legacy.keys()] : [args[0]];
  if (options.used && chosen.length !== 1) {
    throw new CutoverError(
      'invalid_arguments',
      '--used is about one legacy server.',
      'Name it: `parity names NAME --used FILE`.',
    );
  }
  const diffs = await Promise.all(
    chosen.map(async (shim) => {
      const pairing = openPairing(runtime, shim, builtIn);
      // What callers used is in the log, so the answer does not depend on a server that may be switched off.
      const legacy = await pairing.legacy.listTools(harnessContext(signal)).catch((error) => {
        stderr.write(`${printable(runtime.secrets.hide(messageOf(error)))}\n`);
        return undefined;
      });
      const offered = await pairing.offeredTools();
      // Ahead of the log, so that a call which expires meanwhile is in one of the two.
      const expired = await bookkeeperOf(runtime).withLedger(
        shim,
        (ledger) => new ExpiredUse(ledger, new CallCheck(offered)),
        signal,
      );
      return { shim, diff: new NameDiff(offered, legacy), expired };
    }),
  );
  for await (const event of eventsOf(runtime.log)) {
    if (signal.aborted) throw cancelled();
    for (const { shim, diff, expired } of diffs) {
      if (!isUseOf(shim, event)) continue;
      diff.add(event);
      expired.stillLogged(event);
    }
  }

  const shims = diffs.map(({ shim, diff, expired }): ShimNames => {
    for (const call of expired.calls()) diff.add(call);
    for (const tool of listed) diff.addListed(tool);
    const tools = diff.rows();
    return { shim, holds: tools.every(({ problems }) => problems.length === 0), tools };
  });
  const holds = shims.every((one) => one.holds);
  const text = shims.map(describe).join('\n\n') || 'No legacy server is configured.';
  const cases = shims.flatMap(({ shim, tools }) =>
    tools.filter((row) => isUsed(row) || row.legacy).map((row) => caseOf(shim, row)),
  );
  return { json: { holds, shims }, text, holds, suite: { title: 'parity names', cases } };
}

function isUsed({ calls, listed }: NameRow): boolean {
  return calls > 0 || listed;
}

function breakage({ breaking, problems }: NameRow): string {
  return problems.length > 0 ? `${breaking || 'Its caller'} would break: ${problems.join('; ')}` : '';
}

function harmlessChanges({ changes, problems }: NameRow): string[] {
  return changes.map(({ message }) => message).filter((message) => !problems.includes(message));
}

function caseOf(shim: string, row: NameRow): Case {
  const use = isUsed(row)
    ? counted(row.calls, 'logged call')
    : row.offered
      ? 'Unused'
      : 'Unused, and only legacy has it';
  return {
    title: `${shim}: ${row.tool}`,
    status: row.problems.length > 0 ? 'fail' : isUsed(row) ? 'pass' : 'skipped',
    detail: [breakage(row) || use, ...harmlessChanges(row)].join('; '),
  };
}

function describe({ shim, holds, tools }: ShimNames): string {
  const used = tools.filter(isUsed);
  const yesOrNo = (value: boolean | null): string => (value === null ? '?' : value ? 'yes' : 'no');
  const rows = used.map((row) => [
    row.tool,
    row.calls,
    row.arguments.join(',') || '-',
    yesOrNo(row.legacy),
    yesOrNo(row.offered),
    breakage(row),
  ]);
  const changes = tools.flatMap((row) => harmlessChanges(row).map((message) => printable(`  ${row.tool}: ${message}`)));
  const unused = (title: string, test: (row: NameRow) => boolean): string[] => {
    const listed = tools.filter((row) => !isUsed(row) && test(row)).map(({ tool }) => tool);
    return listed.length > 0 ? [printable(`${title}: ${listed.join(', ')}`)] : [];
  };
  const summary = holds ? 'we offer all that callers use' : 'callers use what we do not offer';
  return [
    `${shim}: ${used.length > 0 ? summary : 'no calls are logged yet'}`,
    ...(used.length > 0 ? [table([['TOOL', 'CALLS', 'ARGUMENTS', 'LEGACY', 'OURS', ''], ...rows])] : []),
    ...(changes.length > 0 ? ["Our schemas differ from legacy's:", ...changes] : []),
    ...unused('Unused, and only legacy has them', ({ offered }) => !offered),
    ...unused('Unused, and only we have them', ({ tool, legacy }) => legacy === false && tool !== RESOURCE_READ),
  ].join('\n');
}
