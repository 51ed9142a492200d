import { setTimeout as sleep } from 'node:timers/promises';
import { AckPolicy, type ConsumerInfo, DeliverPolicy, type JsMsg } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import { isObject, parseJson } from '../core/json.ts';
import { decodeEvent, readable } from './event-log.ts';
import { eventSchema, type LogEvent } from './events.ts';
import { getLargeEvent, type Pointer } from './large-events.ts';
import { ID_HEADER, type NatsLink, REQUEST_MS } from './nats-link.ts';

const PAGE_BYTES = 1024 * 1024;
/** A fetch by bytes asks for this many messages at most, and the client does not notice that they have all come. */
const FETCH_MESSAGES = 100;
const ASK_AGAIN_MS = 40;

/**
 * The next messages after a position, none missing between them. Empty only if the stream has none.
 * A cluster also places consumers on a node that lags, which takes the end of its own copy for the end of the stream.
 */
export async function pageAfter(link: NatsLink, position: number, stream = link.config.stream): Promise<JsMsg[]> {
  // Only the stream's leader answers this.
  const next = { seq: position + 1, next_by_subj: '>' };
  for (const deadline = performance.now() + REQUEST_MS; performance.now() < deadline; await sleep(ASK_AGAIN_MS)) {
    const page = (await fetchPage(link, position, stream)).filter(({ seq }) => seq > position);
    if (page.length > 0 || !(await link.manager.streams.getMessage(stream, next))) return page;
  }
  throw new Error('its copies lag behind its leader');
}

/** Each page has a consumer of its own, so a reader may pause for as long as it likes and nothing piles up for it. */
async function fetchPage(link: NatsLink, position: number, stream: string): Promise<JsMsg[]> {
  const info = await consumerAfter(link, position, stream);
  const consumer = link.manager.jetstream().consumers.getConsumerFromInfo(info);
  const page: JsMsg[] = [];

  async function fill(): Promise<void> {
    const max_bytes = PAGE_BYTES + (link.connection.info?.max_payload ?? 0);
    for (let bytes = 0, wanted = 0; bytes < PAGE_BYTES && page.length === wanted && wanted < info.num_pending;) {
      wanted = Math.min(wanted + FETCH_MESSAGES, info.num_pending);
      for await (const message of await consumer.fetch({ max_bytes, expires: REQUEST_MS })) {
        if (message.info.deliverySequence !== page.length + 1) break;
        bytes += message.data.length + message.subject.length;
        if (page.push(message) === wanted) break;
      }
    }
    if (page.length === 0) throw new Error('it sent none of its messages');
  }

  // A fetch also ends in an error when it is full: the next message does not fit into its bytes.
  const unlessBegun = (error: unknown) => (page.length > 0 ? undefined : Promise.reject(error));
  if (info.num_pending > 0) await link.whileOpen(fill().catch(unlessBegun), 2 * REQUEST_MS);
  await consumer.delete();
  return page;
}

/** A cluster also places consumers on a node that has just died, and then nobody answers. So we soon ask for another. */
function consumerAfter(link: NatsLink, position: number, stream: string): Promise<ConsumerInfo> {
  const config = {
    deliver_policy: DeliverPolicy.StartSequence,
    opt_start_seq: position + 1,
    ack_policy: AckPolicy.None,
    inactive_threshold: nanos(2 * REQUEST_MS),
    mem_storage: true,
  };
  let timer: NodeJS.Timeout | undefined;
  return new Promise<ConsumerInfo>((resolve, reject) => {
    function ask(waitMs: number): void {
      link.manager.consumers.add(stream, config).then(resolve, reject);
      if (link.connection.info?.cluster) timer = setTimeout(ask, waitMs, waitMs * 1.3);
    }
    ask(ASK_AGAIN_MS);
  }).finally(() => clearTimeout(timer));
}

/** Undefined for a message that is not an event: anyone may publish on our subjects. */
export async function eventIn(link: NatsLink, message: JsMsg): Promise<LogEvent | undefined> {
  const json = message.string();
  const value = parseObject(json);
  if (!value || typeof value.writer !== 'string' || !Number.isSafeInteger(value.seq)) return undefined;
  if (value.id !== `${value.writer}-${value.seq}` || typeof value.type !== 'string') return undefined;
  // What a shipper sent is not held to our schema, which a later release may have added to.
  if (message.headers?.get(ID_HEADER) !== value.id || typeof value.at !== 'string' || typeof value.v !== 'number') {
    return eventSchema.safeParse(value).success ? (value as LogEvent) : undefined;
  }
  if (isObject(value.object)) return decodeEvent(await getLargeEvent(link, (value as Pointer).object));
  return readable(value as LogEvent);
}

export function parseObject(json: string): Record<string, unknown> | undefined {
  try {
    const value = parseJson(json);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
