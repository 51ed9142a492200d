import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Consumer, JsMsg } from '@nats-io/jetstream';
import { type Msg, RequestError, TimeoutError } from '@nats-io/transport-node';
import { CompactEncrypt, type JWK } from 'jose';
import { toCutoverError } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';
import type { Logger } from '../core/logger.ts';
import type { Stamp } from './events.ts';
import {
  ASK_MS,
  BEAT_MS,
  decoded,
  differenceOf,
  fits,
  type Grant,
  JobQueue,
  type Note,
  type Outcome,
  QUEUE,
  rollCallSchema,
  type Ticket,
  ticketSchema,
} from './job-queue.ts';
import { KeptLink } from './kept-link.ts';
import type { NatsConfig } from './nats-config.ts';
import type { NatsLink } from './nats-link.ts';

const PULL_MS = 1000;
/** A pull from a consumer that is gone can look like an empty one, so this often we check that it is there. */
const REJOIN_MS = 10_000;
const RETRY_MS = 250;
const SEND_ATTEMPTS = 12;
/** A ticket whose dispatcher was not there this many times is thrown away. */
const CLAIM_ATTEMPTS = 3;

export interface Trade<Job, Result> {
  /** Asked for each job, since waivers change while a worker runs. */
  stamp(): Stamp;
  /** What it throws fails the job at its dispatcher. */
  work(job: Job, signal: AbortSignal): Promise<Result>;
  concurrency: number;
  logger: Logger;
  /** Called once, when jobs can first reach this worker. */
  onReady(): void;
}

/** Does the jobs of every dispatcher that has its stamp, through any outage of NATS. */
export class JobWorker<Job, Result> {
  readonly #name = `${hostname()}/${process.pid}`;
  readonly #trade: Trade<Job, Result>;
  readonly #link: KeptLink;
  readonly #queue: JobQueue;
  readonly #underWay = new Set<AbortController>();
  #joined: { link: NatsLink; stamp: Stamp; until: number; consumer: Promise<Consumer> } | undefined;
  #turnedDown: string | undefined;
  /** A dispatcher that did not answer, until it is heard again. The tickets that it left cost no wait. */
  #absent: string | undefined;
  #isReady = false;
  #stopping = false;
  #done = 0;

  constructor(config: NatsConfig, trade: Trade<Job, Result>) {
    this.#trade = trade;
    this.#link = new KeptLink(config, QUEUE);
    this.#queue = new JobQueue(config, trade.logger);
  }

  /** Works until `stopped`, hands back what is under way, and says how many jobs it did. */
  async run(stopped: Promise<unknown>): Promise<number> {
    const slots = Array.from({ length: this.#trade.concurrency }, () => this.#keepTaking());
    await stopped;
    this.#stopping = true;
    for (const job of this.#underWay) job.abort();
    await Promise.all(slots);
    await this.#link.close();
    return this.#done;
  }

  async #keepTaking(): Promise<void> {
    while (!this.#stopping) {
      try {
        await this.#link.use((link) => this.#takeOne(link));
        this.#queue.answered();
      } catch (error) {
        this.#queue.failed(error);
        await sleep(RETRY_MS);
      }
    }
  }

  async #takeOne(link: NatsLink): Promise<void> {
    const stamp = this.#trade.stamp();
    const consumer = await this.#join(link, stamp);
    if (!this.#isReady) this.#trade.onReady();
    this.#isReady = true;
    const message = await link.whileOpen(consumer.next({ expires: PULL_MS }), PULL_MS + ASK_MS);
    if (!message) return;
    const ticket = decoded(ticketSchema, message);
    if (!ticket) return message.ack();

    const answer = await this.#ask(link, ticket, { type: 'claim', worker: this.#name, job: ticket.job });
    if (!answer) return message.info.deliveryCount < CLAIM_ATTEMPTS ? message.nak(BEAT_MS) : message.ack();
    const grant = parseJson(answer.string()) as Grant<Job>;
    if (grant.status === 'settled') return message.ack();
    if (grant.status !== 'granted' || this.#stopping || differenceOf(stamp, this.#trade.stamp()))
      return message.nak(BEAT_MS);

    const beating = setInterval(() => this.#beat(message, ticket), BEAT_MS);
    try {
      const outcome = await this.#outcomeOf(grant.job);
      if (outcome && (await this.#send(ticket, await seal(outcome, grant.key)))) message.ack();
      else message.nak();
    } finally {
      clearInterval(beating);
    }
  }

  #join(link: NatsLink, stamp: Stamp): Promise<Consumer> {
    const joined = this.#joined;
    const now = performance.now();
    if (joined?.link === link && now < joined.until && !differenceOf(joined.stamp, stamp)) return joined.consumer;
    if (joined?.link !== link)
      link.connection.subscribe(this.#queue.rollCall(stamp), {
        callback: (error, message) => void (error || this.#answerRollCall(link, message)),
      });
    this.#joined = { link, stamp, until: now + REJOIN_MS, consumer: this.#queue.consumer(link, stamp) };
    return this.#joined.consumer;
  }

  #answerRollCall(link: NatsLink, message: Msg): void {
    const call = decoded(rollCallSchema, message);
    if (!call) return;
    if (call.dispatcher === this.#absent) this.#absent = undefined;
    const stamp = this.#trade.stamp();
    this.#tell(link, call.dispatcher, { type: 'present', worker: this.#name, stamp });
    const difference = differenceOf(stamp, call.stamp);
    if (!difference || this.#turnedDown === call.dispatcher) return;
    this.#turnedDown = call.dispatcher;
    this.#trade.logger.warn({ worker: stamp, replay: call.stamp }, `Leaving out a replay that has ${difference}.`);
  }

  /** Nothing where our own stopping cut the work short. */
  async #outcomeOf(job: Job): Promise<Outcome<Result> | undefined> {
    const own = new AbortController();
    this.#underWay.add(own);
    try {
      return { result: await this.#trade.work(job, own.signal) };
    } catch (error) {
      return this.#stopping ? undefined : { error: toCutoverError(error).toJSON() };
    } finally {
      this.#underWay.delete(own);
    }
  }

  /** A job outlives the link that it came by, and keeps its lease through the next. */
  #beat(message: JsMsg, { dispatcher, job }: Ticket): void {
    this.#link
      .use(async (link) => this.#tell(link, dispatcher, { type: 'working', job }))
      .then(() => message.working())
      .catch(() => {});
  }

  /** Says whether the dispatcher has it. If not, the job is run again. */
  async #send(ticket: Ticket, sealed: string): Promise<boolean> {
    const bare = { type: 'outcome', worker: this.#name, job: ticket.job } as const;
    const whole = { ...bare, sealed };
    const send = (link: NatsLink) => this.#ask(link, ticket, fits(link, JSON.stringify(whole)) ? whole : bare);
    for (let attempt = 1; !(await this.#link.use(send).catch(() => undefined)); attempt++) {
      if (attempt === SEND_ATTEMPTS || this.#stopping) return false;
      await sleep(RETRY_MS);
    }
    this.#done++;
    return true;
  }

  #tell(link: NatsLink, dispatcher: string, note: Note): void {
    if (!link.connection.isClosed()) link.connection.publish(this.#queue.notes(dispatcher), JSON.stringify(note));
  }

  /** Nothing where the dispatcher is not there. */
  async #ask(link: NatsLink, { dispatcher }: Ticket, note: Note): Promise<Msg | undefined> {
    if (dispatcher === this.#absent) return undefined;
    try {
      return await link.connection.request(this.#queue.notes(dispatcher), JSON.stringify(note), { timeout: ASK_MS });
    } catch (error) {
      // Where someone subscribes to every subject, NATS never says that nobody listens.
      const isSilence = error instanceof TimeoutError || (error instanceof RequestError && error.isNoResponders());
      if (!isSilence) throw error;
      this.#absent = dispatcher;
      return undefined;
    }
  }
}

/** An outcome may hold rows, and any subscriber reads any message. */
function seal(outcome: Outcome<unknown>, key: JWK): Promise<string> {
  const encryption = new CompactEncrypt(Buffer.from(JSON.stringify(outcome)));
  return encryption.setProtectedHeader({ alg: 'ECDH-ES', enc: 'A256GCM' }).encrypt(key);
}
