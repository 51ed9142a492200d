import type { Logger } from '../core/logger.ts';
import type { Secrets } from '../core/secrets.ts';
import type { Gate } from '../decommission/gate.ts';
import type { EventLog } from '../streams/event-log.ts';
import type { State } from '../streams/state.ts';
import type { Principal } from '../unified-server/access/principal.ts';
import type { GatewayConfig } from '../unified-server/gateway/config.ts';
import type { Switches } from '../unified-server/gateway/switches.ts';
import type { Overview } from '../unified-server/gateway/tree.ts';
import type { CallContext, ToolSource } from '../unified-server/mcp/tool-source.ts';
import type { ArgumentNames } from '../unified-server/tools/argument-names.ts';

/** All that the console shows and acts on. */
export interface Sources {
  /** Each legacy server's `product/instance`, by its name. */
  shims: ReadonlyMap<string, string>;
  /** Every `product/instance`, with the digest of its configuration. */
  targets: Readonly<Record<string, string>>;
  build: string;
  argumentNames: ArgumentNames;
  /** The recorded `/mcp`, if it is served. */
  tools?: ToolSource;
  authenticate(token: string): Principal | undefined;
  gateOf(shim: string): Promise<Gate>;
  gateway: { config: GatewayConfig; switches: Switches };
  overview(context: CallContext): Promise<Overview>;
  log: EventLog;
  state: State;
  secrets: Secrets;
  logger: Logger;
  /** Aborted when the server stops. */
  signal: AbortSignal;
}
