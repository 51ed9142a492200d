import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { cancelled } from '../../core/errors.ts';
import { shimEndpoint } from '../../parity/usage.ts';
import { eventsOf } from '../../streams/event-log.ts';
import type { EventOf } from '../../streams/events.ts';
import { pathOf } from '../../unified-server/mcp/paths.ts';
import type { DemoShim, Stage } from './stage.ts';

const SHADOW_TIMEOUT_MS = 60_000;

/** One of a legacy server's old clients. It has changed only its URL. */
export interface DemoCaller {
  name: string;
  shim: DemoShim;
  queries: string[];
}

export async function drive(
  stage: Stage,
  { name, shim, queries }: DemoCaller,
  signal: AbortSignal,
  onCall: () => void,
): Promise<void> {
  const client = new Client({ name, version: '1.0.0' });
  const url = new URL(pathOf(shimEndpoint(shim.name)), stage.url);
  await client.connect(
    new StreamableHTTPClientTransport(url, { requestInit: { headers: { authorization: `Bearer ${shim.token}` } } }),
  );
  try {
    for (const sql of queries) {
      if (signal.aborted) throw cancelled();
      await client.callTool({ name: 'query', arguments: { sql } });
      onCall();
    }
  } finally {
    await client.close();
  }
}

/** Shadowing runs after the replies, so its verdicts come a little later than they do. */
export async function shadowVerdicts(
  { runtime }: Stage,
  calls: number,
  signal: AbortSignal,
): Promise<EventOf<'verdict'>[]> {
  const verdicts: EventOf<'verdict'>[] = [];
  let dropped = 0;
  const follow = AbortSignal.any([signal, AbortSignal.timeout(SHADOW_TIMEOUT_MS)]);
  for await (const event of eventsOf(runtime.localLog, { follow })) {
    if (event.type === 'uncompared') dropped += event.count;
    if (event.type === 'verdict' && event.source === 'shadow') verdicts.push(event);
    if (verdicts.length + dropped >= calls) break;
  }
  return verdicts;
}
