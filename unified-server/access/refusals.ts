import type { IncomingMessage } from 'node:http';
import type { RequestId } from '@modelcontextprotocol/server';
import { CutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { readBody } from '../mcp/http-messages.ts';
import { decodeMessage, idOf, MAX_REQUEST_DEPTH } from '../mcp/message.ts';
import type { Recorder } from '../mcp/recorded.ts';
import { toolCallOf } from '../mcp/tool-source.ts';
import { isPerson } from './claims.ts';
import type { Principal } from './principal.ts';

/** Someone without access can make us read and record only this much. */
const MAX_REFUSED_BYTES = 64 * 1024;
const MAX_STRANGERS_EVENTS_A_MINUTE = 600;

export interface Refusal {
  endpoint: string;
  error: CutoverError;
  principal?: Principal;
  /** Set for a REST call, whose body is the arguments alone. */
  tool?: string;
}

/** Why a request with this principal, or with none, does not reach an endpoint. */
export function reasonToRefuse(principal: Principal | undefined): CutoverError {
  if (!principal)
    return new CutoverError('unauthenticated', 'A valid token is required.', 'Send `Authorization: Bearer TOKEN`.');
  return isPerson(principal)
    ? new CutoverError('forbidden', 'No rule gives you this endpoint.', 'Ask for one under `signIn.rules`.')
    : new CutoverError('forbidden', 'This token does not open this endpoint.', 'Create a token with `--endpoint`.');
}

/** Records the calls that are turned away at the door. */
export class Refusals {
  readonly #recorder: Recorder;
  #strangers = { minute: 0, events: 0 };

  constructor(recorder: Recorder) {
    this.#recorder = recorder;
  }

  /** Reads the request, and gives its JSON-RPC id. */
  async record(
    request: IncomingMessage,
    { endpoint, error, principal, tool }: Refusal,
  ): Promise<RequestId | undefined> {
    const address = request.socket.remoteAddress;
    const decoded = decodeMessage((await readBody(request, MAX_REFUSED_BYTES)) ?? '', MAX_REQUEST_DEPTH);
    const body = 'message' in decoded && isObject(decoded.message) ? decoded.message : {};
    const params = tool === undefined ? body.method === 'tools/call' && body.params : { name: tool, arguments: body };
    // Anyone may have an account with a public identity provider.
    const isKnown = principal && !isPerson(principal);
    if (isObject(params) && (isKnown || this.#mayRecordStranger())) {
      await this.#recorder.refused(endpoint, toolCallOf(params), { principal, address }, error);
    }
    return idOf(body);
  }

  #mayRecordStranger(): boolean {
    const minute = Math.floor(performance.now() / 60_000);
    if (minute !== this.#strangers.minute) this.#strangers = { minute, events: 0 };
    return ++this.#strangers.events <= MAX_STRANGERS_EVENTS_A_MINUTE;
  }
}
