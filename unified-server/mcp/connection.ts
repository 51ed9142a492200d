import { setTimeout as sleep } from 'node:timers/promises';
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  LATEST_PROTOCOL_VERSION,
  LOG_LEVEL_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  SERVER_INFO_META_KEY,
  SUBSCRIPTION_ID_META_KEY,
} from '@modelcontextprotocol/server';
import { version } from '../../core/build.ts';
import { asText, isObject } from '../../core/json.ts';
import { type Audience, USER_KEY, userOf } from './audience.ts';
import { ChildTransport, type Command } from './child-transport.ts';
import { HttpWire } from './http-wire.ts';
import { inRounds } from './input-rounds.ts';
import { LIST_CHANGES } from './listen-request.ts';
import { MODERN_REVISION } from './message.ts';
import { Peer, type PeerEvents } from './peer.ts';
import { type Asker, heldCalls, type UpstreamLimits } from './pending-call.ts';
import { SseWire } from './sse-wire.ts';
import { VIA_KEY } from './tool-source.ts';
import { traceHeaders, withTrace } from './trace.ts';
import { HttpRefusal, type Remote, type Wire } from './wire.ts';

/** Where another MCP server is. */
export type Address = Command | Remote;

type Result = Record<string, unknown>;

const OPENING = { patienceMs: 60_000 };
const RELISTEN_MS = 1000;
const ACKNOWLEDGE_MS = 1000;
const clientInfo = { name: 'cutover', version };
/** A 2025 server is told once, for all callers. What a caller cannot answer is refused when it is asked. */
const ANSWERABLE = { sampling: { tools: {} }, elicitation: { form: {}, url: {} } };

interface ConnectionEvents extends PeerEvents {
  /** The server has forgotten our session. */
  expired(): void;
}

/** One session with another server, in the generation that it speaks. */
export class Connection {
  capabilities: Result = {};
  modern = false;
  readonly #address: Address;
  readonly #limits: UpstreamLimits;
  readonly #audience: Audience;
  readonly #events: ConnectionEvents;
  #peer!: Peer;
  #isCutover = false;
  #logging: Promise<unknown> | undefined;
  #opened = false;
  #closed = false;

  constructor(address: Address, limits: UpstreamLimits, audience: Audience, events: ConnectionEvents) {
    this.#address = address;
    this.#limits = limits;
    this.#audience = audience;
    this.#events = events;
  }

  get isIdle(): boolean {
    return this.#peer.isIdle;
  }

  /** What a child last wrote to stderr. */
  get lastWords(): string {
    return this.#peer.wire instanceof ChildTransport ? this.#peer.wire.lastWords.trim() : '';
  }

  async open(): Promise<void> {
    const address = this.#address;
    const { maxAnswerBytes } = this.#limits;
    if ('command' in address) return this.#openOver(new ChildTransport(address, maxAnswerBytes));
    if (address.transport === 'sse') return this.#openOver(new SseWire(address, maxAnswerBytes));
    await this.#openOver(new HttpWire(address, maxAnswerBytes)).catch(async (refusal) => {
      if (this.#closed || !(refusal instanceof HttpRefusal && [400, 404, 405].includes(refusal.status))) throw refusal;
      await this.#openOver(new SseWire(address, maxAnswerBytes)).catch(() => Promise.reject(refusal));
    });
  }

  request(method: string, given: Result, asker: Asker = {}, own?: Record<string, string>): Promise<Result> {
    const { back, via, trace } = asker;
    const params = withTrace(given, trace);
    const headers = trace && 'url' in this.#address ? { ...own, ...traceHeaders(trace, this.#address.headers) } : own;
    const sent =
      via && this.#isCutover
        ? withMeta(params, { [VIA_KEY]: via, [USER_KEY]: userOf(asker) })
        : withoutMeta(withoutMeta(params, VIA_KEY), USER_KEY);
    if (this.modern) {
      const send = (retry: object): Promise<Result> =>
        this.#peer.request(method, enveloped({ ...sent, ...retry }, asker), asker, headers);
      return inRounds(send, asker).then(withoutEnvelope);
    }
    if (back?.modern && back.retry.requestState !== undefined) return heldCalls.resume({ method, params }, asker);
    if (!this.capabilities.logging || back?.logLevel === undefined)
      return this.#peer.request(method, sent, asker, headers);
    // The server has one level for all callers, so it sends everything, and each caller's level is applied here.
    this.#logging ??= this.#peer.request('logging/setLevel', { level: 'debug' }, { patienceMs: 5000 }).catch(() => {});
    return this.#logging.then(() => this.#peer.request(method, sent, asker, headers));
  }

  /** Has the server report changes to a resource, until `until` is aborted. */
  async subscribe(uri: string, until: AbortSignal): Promise<void> {
    if (this.modern) {
      const granted = await this.#listen({ resourceSubscriptions: [uri] }, until);
      if (!isObject(granted) || [granted.resourceSubscriptions].flat().includes(uri)) return;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'The server does not report changes to that resource.');
    }
    const unsubscribe = (): unknown => this.#peer.request('resources/unsubscribe', { uri }).catch(() => {});
    until.addEventListener('abort', unsubscribe);
    await this.#peer.request('resources/subscribe', { uri }, OPENING);
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#peer.close();
  }

  async #openOver(wire: Wire): Promise<void> {
    this.#peer = new Peer(wire, this.#limits, this.#audience, {
      noticed: (notice) =>
        this.#events.noticed({ ...notice, params: withoutMeta(notice.params ?? {}, SUBSCRIPTION_ID_META_KEY) }),
      lost: () => {
        this.#closed = true;
        if (this.#opened) this.#events.lost();
      },
    });
    await this.#peer.start();
    if (this.#closed) await wire.close();
    await this.#greet(wire instanceof HttpWire ? wire : undefined);
    if (this.#closed) throw new Error('Connection closed');
    this.#opened = true;
  }

  /** `initialize` goes first: a 2026 server refuses it cleanly, while a 2025 one may hang or die on anything else. */
  async #greet(http: HttpWire | undefined): Promise<void> {
    const hello = { protocolVersion: LATEST_PROTOCOL_VERSION, capabilities: ANSWERABLE, clientInfo };
    const welcome = await this.#peer.request('initialize', hello, OPENING).catch(async (refusal) => {
      const mayBeModern = refusal instanceof ProtocolError || (refusal instanceof HttpRefusal && refusal.status < 500);
      if (!mayBeModern || [401, 403].includes((refusal as HttpRefusal).status) || !(await this.#discover(http)))
        throw refusal;
    });
    // Without a session, a server that speaks both can ask and notify only in 2026.
    if (!welcome || (http && http.session === undefined && (await this.#discover(http, 2000)))) return;
    this.#meet(welcome.capabilities, welcome.serverInfo);
    if (http) http.revision = asText(welcome.protocolVersion);
    await this.#peer.tell({ method: 'notifications/initialized' });
    await http?.listen(this.#events.expired);
  }

  async #discover(http: HttpWire | undefined, patienceMs = OPENING.patienceMs / 6): Promise<boolean> {
    if (http) http.revision = MODERN_REVISION;
    const found = await this.#peer.request('server/discover', enveloped({}), { patienceMs }).catch((): Result => ({}));
    if (![found.supportedVersions].flat().includes(MODERN_REVISION)) return false;
    this.modern = true;
    this.#meet(found.capabilities, (found._meta as Result | undefined)?.[SERVER_INFO_META_KEY]);
    const changing = LIST_CHANGES.filter(({ kind }) => (this.capabilities[kind] as Result | undefined)?.listChanged);
    if (changing.length > 0) await this.#listen(Object.fromEntries(changing.map(({ filter }) => [filter, true])));
    return true;
  }

  #meet(capabilities: unknown, serverInfo: unknown): void {
    this.capabilities = isObject(capabilities) ? capabilities : {};
    this.#isCutover = isObject(serverInfo) && serverInfo.name === 'cutover';
    this.#peer.keepsToStreams = this.#isCutover && this.#peer.wire instanceof HttpWire;
  }

  /** Keeps a 2026 subscription open. Gives what the server has agreed to, or nothing if it is slow to say. */
  #listen(notifications: Result, signal?: AbortSignal): Promise<unknown> {
    const keepOpen = async (acknowledged: Asker['acknowledged']): Promise<void> => {
      while (!this.#closed && !signal?.aborted) {
        const asker = { signal, patienceMs: Number.POSITIVE_INFINITY, acknowledged };
        await this.#peer.request('subscriptions/listen', enveloped({ notifications }), asker).catch((reason) => {
          if (reason instanceof ProtocolError) throw reason;
        });
        await sleep(RELISTEN_MS, undefined, { ref: false });
      }
    };
    return new Promise((resolve, reject) => {
      setTimeout(resolve, ACKNOWLEDGE_MS).unref();
      keepOpen(resolve).catch(signal ? reject : () => resolve(undefined));
    });
  }
}

function withMeta(params: Result, added: Result): Result {
  return { ...params, _meta: { ...(params._meta as object), ...added } };
}

function withoutMeta(value: Result, key: string): Result {
  if (!isObject(value._meta) || !(key in value._meta)) return value;
  const { _meta, ...rest } = value;
  const { [key]: _, ...kept } = _meta as Result;
  return Object.keys(kept).length > 0 ? { ...rest, _meta: kept } : rest;
}

/** In 2026 each request says what its own caller can answer, and wants logged. */
function enveloped(params: Result, { back }: Asker = {}): Result {
  const { sampling, elicitation, roots } = back?.capabilities ?? {};
  return withMeta(params, {
    [PROTOCOL_VERSION_META_KEY]: MODERN_REVISION,
    [CLIENT_INFO_META_KEY]: clientInfo,
    [CLIENT_CAPABILITIES_META_KEY]: { sampling, elicitation, roots },
    [LOG_LEVEL_META_KEY]: back?.logLevel ?? (back?.modern === false ? 'info' : undefined),
  });
}

function withoutEnvelope(result: Result): Result {
  const { resultType, ...rest } = result;
  return withoutMeta(resultType === 'complete' ? rest : result, SERVER_INFO_META_KEY);
}
