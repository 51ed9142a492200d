import { AckPolicy, type Consumer, JetStreamApiCodes, JetStreamApiError, RetentionPolicy } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { JWK } from 'jose';
import { z } from 'zod';
import { digestOf } from '../core/digest.ts';
import { type CutoverError, messageOf } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import type { Stamp } from './events.ts';
import type { NatsConfig } from './nats-config.ts';
import type { NatsLink } from './nats-link.ts';
import { parseObject } from './stream-pages.ts';

/** What errors call it. */
export const QUEUE = 'The queue of jobs';
/** A worker says this often that it still has its job. */
export const BEAT_MS = 1000;
/** After this long without that, the job may go to another worker. */
export const LEASE_MS = 3 * BEAT_MS;
/** A job that nobody has been heard on for this long gets a new ticket, in case NATS lost the last. */
export const REOFFER_MS = 8000;
/** No request on the queue is worth a longer wait: each is simply made again. */
export const ASK_MS = 2000;
const TICKET_LIFE_MS = 30_000;
const IDLE_CONSUMER_MS = 60_000;

const stampSchema = z.object({ shim: z.string(), build: z.string(), configuration: z.string() });

/** All that the stream holds of a job. A worker hands it in for the job itself, so a stray one runs nothing. */
export const ticketSchema = z.object({ dispatcher: z.uuid(), job: z.int() });
export const rollCallSchema = z.object({ dispatcher: z.uuid(), stamp: stampSchema });
/** What a worker tells a dispatcher. */
export const noteSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('present'), worker: z.string(), stamp: stampSchema }),
  z.object({ type: z.literal('claim'), worker: z.string(), job: z.int() }),
  z.object({ type: z.literal('working'), job: z.int() }),
  // Without `sealed`, the outcome did not fit into a message.
  z.object({ type: z.literal('outcome'), worker: z.string(), job: z.int(), sealed: z.string().optional() }),
]);

export type Ticket = z.infer<typeof ticketSchema>;
export type Note = z.infer<typeof noteSchema>;
/** The answer to a claim. The outcome is to be encrypted to `key`. */
export type Grant<Job> = { status: 'granted'; job: Job; key: JWK } | { status: 'taken' | 'settled' };
export type Outcome<Result> = { result: Result } | { error: ReturnType<CutoverError['toJSON']> };

/** Nothing for a message of another form: anyone may publish on our subjects. */
export function decoded<Value>(schema: z.ZodType<Value>, message: { string(): string }): Value | undefined {
  return schema.safeParse(parseObject(message.string())).data;
}

export function fits(link: NatsLink, text: string): boolean {
  return Buffer.byteLength(text) <= (link.connection.info?.max_payload ?? 0);
}

/** What sets two stamps apart, in words. */
export function differenceOf(one: Stamp, other: Stamp): string | undefined {
  if (one.build !== other.build) return 'another build';
  return one.configuration === other.configuration ? undefined : 'another configuration or other waivers';
}

/** The stream of tickets. Each stamp has its own subject and consumer, so no worker is handed another stamp's job. */
export class JobQueue {
  readonly #name: string;
  readonly #replicas: number;
  readonly #logger: Logger;
  #failing = false;

  constructor({ stream, replicas }: NatsConfig, logger: Logger) {
    this.#name = `${stream}_JOBS`;
    this.#replicas = replicas;
    this.#logger = logger;
  }

  tickets(stamp: Stamp): string {
    return `${this.#name}.tickets.${digestOf(stamp)}`;
  }

  rollCall({ shim }: Stamp): string {
    return `${this.#name}.workers.${digestOf(shim)}`;
  }

  notes(dispatcher: string): string {
    return `${this.#name}.replays.${dispatcher}`;
  }

  /** Creates the stream if it is missing. Tickets and idle consumers expire, so a process that is killed leaves none. */
  async ensure(link: NatsLink): Promise<void> {
    if (await link.find(this.#name)) return;
    await link.manager.streams.add({
      name: this.#name,
      subjects: [`${this.#name}.tickets.*`],
      retention: RetentionPolicy.Workqueue,
      max_age: nanos(TICKET_LIFE_MS),
      num_replicas: this.#replicas,
    });
  }

  async consumer(link: NatsLink, stamp: Stamp): Promise<Consumer> {
    await this.ensure(link);
    const { consumers } = link.manager;
    const name = digestOf(stamp);
    const info = await consumers.info(this.#name, name).catch((error) => {
      if (!(error instanceof JetStreamApiError && error.code === JetStreamApiCodes.ConsumerNotFound)) throw error;
      return consumers.add(this.#name, {
        durable_name: name,
        filter_subject: this.tickets(stamp),
        ack_policy: AckPolicy.Explicit,
        ack_wait: nanos(LEASE_MS),
        inactive_threshold: nanos(IDLE_CONSUMER_MS),
        max_waiting: 65_536,
        max_ack_pending: -1,
      });
    });
    return link.manager.jetstream().consumers.getConsumerFromInfo(info);
  }

  /** Warns once for each outage. */
  failed(error: unknown): void {
    if (!this.#failing) this.#logger.warn({}, `${messageOf(error)} Replayed calls wait until it answers.`);
    this.#failing = true;
  }

  answered(): void {
    if (this.#failing) this.#logger.info({}, 'The queue of replayed calls answers again.');
    this.#failing = false;
  }
}
