import { createInbox, type Msg, MsgHdrsImpl } from '@nats-io/transport-node';
import type { StoredEvent } from './event-store.ts';
import type { LogEvent } from './events.ts';
import { putLargeEvent } from './large-events.ts';
import { ID_HEADER, type NatsLink, REQUEST_MS } from './nats-link.ts';
import type { Cursor } from './shipping-cursor.ts';
import { subjectOf } from './subjects.ts';

const AFTER_HEADER = 'Nats-Expected-Last-Msg-Id';
const HEADER_ROOM = 256;

interface Outgoing {
  position: number;
  id: string;
  subject: string;
  data: Buffer;
}

interface Ack {
  stream?: string;
  seq?: number;
  duplicate?: boolean;
  error?: { description: string };
}

/**
 * Publishes events at once, and returns the cursor at the last one up to which all are stored, with their count.
 * Each message but the first is stored only directly after the one before it, so none overtakes one that was lost.
 * So where the first and the last are newly stored, all are. A duplicate proves only itself: a stream that was restored
 * may hold later events and lack earlier ones. Only a `careful` burst asks for every acknowledgement. It learns where
 * the chain broke, and the rest then goes in the next burst. Any other then counts none.
 */
export async function sendBurst(
  link: NatsLink,
  events: StoredEvent[],
  maxBytes: number,
  careful: boolean,
): Promise<{ cursor?: Cursor; count: number }> {
  const messages: Outgoing[] = [];
  for (const { position, json } of events) {
    const event = JSON.parse(json) as LogEvent;
    let data = Buffer.from(json);
    if (data.length > maxBytes - HEADER_ROOM)
      data = Buffer.from(JSON.stringify(await putLargeEvent(link, event, json)));
    messages.push({ position, id: event.id, subject: subjectOf(link.config.subjectPrefix, event), data });
  }

  const unasked = careful ? 0 : Math.max(0, messages.length - 2);
  const acks = await publish(link, messages, unasked);
  const refused = acks.findIndex((ack) => ack.error || ack.stream !== link.config.stream || !ack.seq);
  if (unasked > 0 && (refused >= 0 || acks.some(({ duplicate }) => duplicate))) return { count: 0 };
  if (refused === 0) {
    throw new Error(acks[0]?.error?.description ?? `it does not take the subjects ${link.config.subjectPrefix}>`);
  }
  const stored = refused < 0 ? acks.length : refused;
  const { position, id } = messages[unasked + stored - 1] as Outgoing;
  return { cursor: { position, id, sequence: acks[stored - 1]?.seq as number }, count: unasked + stored };
}

/**
 * Gives the acknowledgements of all but the `unasked` messages that follow the first.
 * One subscription and one timer serve the whole burst: the client's own `publish` makes a request of each message.
 */
async function publish(link: NatsLink, messages: Outgoing[], unasked: number): Promise<Ack[]> {
  const inbox = `${createInbox()}.`;
  const subscription = link.connection.subscribe(`${inbox}*`);
  const acks: Ack[] = [];

  async function collect(): Promise<Ack[]> {
    let missing = messages.length - unasked;
    for await (const reply of subscription) {
      const index = Number(reply.subject.slice(inbox.length));
      const ack = ackOf(reply);
      if (!ack || acks[index]) continue;
      acks[index] = ack;
      if (--missing === 0) return acks;
    }
    throw new Error('the connection closed');
  }

  let previous: string | undefined;
  for (const [index, { id, subject, data }] of messages.entries()) {
    const fields = MsgHdrsImpl.fromRecord(
      previous ? { [ID_HEADER]: [id], [AFTER_HEADER]: [previous] } : { [ID_HEADER]: [id] },
    );
    link.connection.publish(subject, data, {
      headers: fields,
      reply: index > 0 && index <= unasked ? undefined : inbox + Math.max(0, index - unasked),
    });
    previous = id;
  }
  return link.whileOpen(collect(), REQUEST_MS);
}

/** Undefined for a reply from some other subscriber. */
function ackOf(reply: Msg): Ack | undefined {
  if (reply.headers?.code === 503) return {};
  try {
    const ack = reply.json<Ack>();
    return ack.stream || ack.error ? ack : undefined;
  } catch {
    return undefined;
  }
}
