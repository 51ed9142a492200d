import type { IncomingMessage } from 'node:http';
import type { RequestId } from '@modelcontextprotocol/server';
import { CutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { readBody } from '../mcp/http-messages.ts';
import { decodeMessage, idOf, MAX_BATCH, MAX_REQUEST_BYTES, MAX_REQUEST_DEPTH } from '../mcp/message.ts';
import type { Recorder } from '../mcp/recorded.ts';
import { isUse } from '../mcp/request-subject.ts';
import type { OtherRequest } from '../mcp/tool-source.ts';
import { isPerson } from './claims.ts';
import type { Principal } from './principal.ts';

/** Someone without access can make us read and record only this much. */
const MAX_REFUSED_BYTES = 64 * 1024;
const MAX_STRANGERS_EVENTS_A_MINUTE = 600;

interface Refusal {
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
    // Anyone may have an account with a public identity provider, so only a rule makes a person known.
    const isKnown = principal && (!isPerson(principal) || principal.endpoints.length > 0);
    const text = await readBody(request, isKnown ? MAX_REQUEST_BYTES : MAX_REFUSED_BYTES);
    const decoded = decodeMessage(text ?? '', MAX_REQUEST_DEPTH);
    const body = 'message' in decoded ? decoded.message : undefined;
    const uses =
      tool === undefined ? usesIn(body) : [{ method: 'tools/call', params: { name: tool, arguments: body } }];
    const recorded = uses.filter(() => isKnown || this.#mayRecordStranger());
    await Promise.all(recorded.map((use) => this.#recorder.refused(endpoint, use, { principal, address }, error)));
    return idOf(body);
  }

  #mayRecordStranger(): boolean {
    const minute = Math.floor(performance.now() / 60_000);
    if (minute !== this.#strangers.minute) this.#strangers = { minute, events: 0 };
    return ++this.#strangers.events <= MAX_STRANGERS_EVENTS_A_MINUTE;
  }
}

function usesIn(body: unknown): OtherRequest[] {
  const messages = [body].flat().slice(0, MAX_BATCH).filter(isObject);
  return messages.flatMap(({ method, params }) =>
    typeof method === 'string' && isUse(method) ? [{ method, params: isObject(params) ? params : {} }] : [],
  );
}
