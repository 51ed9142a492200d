// Apart from overview.ts, so that the console's page can take these without the code that only Node can check.
import type { Switchable } from './switches.ts';

/** `disabled` is by the configuration, so no switch undoes it. */
export type Position = 'on' | 'off' | 'disabled';

export interface ToolNode {
  /** As callers see it. */
  name: string;
  /** As its switch knows it. */
  prefixed: string;
  description: string;
  /** The names of its pinned arguments. */
  pins: string[];
  position: Position;
  /** Whether callers get it through this namespace. */
  listed: boolean;
  /** Why they do not, although nothing is switched off. */
  withheld?: string;
}

export interface ServerNode {
  name: string;
  position: Position;
  /** The built-in tools have none. */
  health?: { status: 'idle' | 'starting' | 'up' | 'down'; error?: string };
  /** Set where only these tokens have credentials for it. It lists no tools to any other. */
  callers?: string[];
  tools: ToolNode[];
}

export interface NamespaceNode {
  name: string;
  position: Position;
  servers: ServerNode[];
}

interface EndpointNode {
  path: string;
  /** How many tools a token without a profile reaches. */
  listed: number;
  namespaces: NamespaceNode[];
}

export interface Overview {
  endpoints: EndpointNode[];
  /** All that is switched off, also what has since left the tree. */
  off: { kind: Switchable; name: string }[];
  /** The configured servers that no endpoint has. */
  unreached: string[];
}
