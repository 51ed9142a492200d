import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  LOG_LEVEL_META_KEY,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { type Backchannel, isLoudEnough } from './backchannel.ts';
import type { Sessions } from './session.ts';
import { type Caller, type Notice, type OtherRequest, VIA_KEY } from './tool-source.ts';

type Result = Record<string, unknown>;

const ANSWER_MS = 10 * 60_000;
/** Answers pass through as they came: the SDK's own schemas drop fields that they do not know. */
const anyResult = z.looseObject({});

/** A caller, with what its transport knows of its 2025 session. */
export interface Visitor extends Caller {
  /** Includes the token's name, so that nobody can act in another's session. */
  session?: string;
  capabilities?(): Result | undefined;
}

/** The backchannel of a request that the SDK serves. It works out nothing until it is asked, since few calls do. */
export class WayBack implements Backchannel {
  readonly params: Result;
  readonly modern: boolean;
  readonly #request: ServerContext['mcpReq'];
  readonly #visitor: Visitor;
  readonly #sessions: Sessions;

  constructor(request: ServerContext, params: Result, modern: boolean, visitor: Visitor, sessions: Sessions) {
    this.params = params;
    this.modern = modern;
    this.#request = request.mcpReq;
    this.#visitor = visitor;
    this.#sessions = sessions;
  }

  get caller(): unknown {
    const { session, principal, address } = this.#visitor;
    // Another gateway makes the calls of all its callers in one session.
    if (this.#request._meta?.[VIA_KEY]) return this;
    return (
      session ?? `${principal.name}\n${(this.#said(CLIENT_INFO_META_KEY) as Result | undefined)?.name}\n${address}`
    );
  }

  get capabilities(): Result {
    return ((this.modern ? this.#said(CLIENT_CAPABILITIES_META_KEY) : this.#visitor.capabilities?.()) ?? {}) as Result;
  }

  get logLevel(): string | undefined {
    if (this.modern) return this.#said(LOG_LEVEL_META_KEY) as string | undefined;
    return this.#visitor.session && this.#sessions.find(this.#visitor.session)?.logLevel;
  }

  get retry(): Backchannel['retry'] {
    return { inputResponses: this.#request.inputResponses, requestState: this.#request.requestState() };
  }

  notify(notice: Notice): void {
    if (notice.method === 'notifications/message') {
      const { logLevel } = this;
      // In 2026, a request that names no level wants no messages.
      if ((this.modern && logLevel === undefined) || !isLoudEnough(notice, logLevel)) return;
    }
    this.#request.notify(notice).catch(() => {});
  }

  async ask(question: OtherRequest, signal: AbortSignal): Promise<Result> {
    return this.#request.send(question, anyResult, { signal, timeout: ANSWER_MS });
  }

  #said(key: string): unknown {
    return (this.#request.envelope as Result | undefined)?.[key];
  }
}
