import { once } from 'node:events';
import { createConnection } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamManager,
  jetstreamManager,
  type StreamInfo,
} from '@nats-io/jetstream';
import {
  type Authenticator,
  connect,
  credsAuthenticator,
  type NatsConnection,
  type TlsOptions,
} from '@nats-io/transport-node';
import { CutoverError, messageOf } from '../core/errors.ts';
import { readTextFile } from '../core/text-file.ts';
import { type NatsConfig, type NatsServer, natsServers } from './nats-config.ts';

const CONNECT_MS = 2000;
const CREATION_MS = 100;
export const REQUEST_MS = 5000;
export const ID_HEADER = 'Nats-Msg-Id';
const OVERTAKEN: number[] = [
  JetStreamApiCodes.StreamWrongLastSequence,
  JetStreamApiCodes.StreamWrongLastSequenceUnknown,
];

/**
 * One connection to the log's stream. It never reconnects, because what is published meanwhile vanishes:
 * after any failure its owner opens another and goes on from what is proved.
 */
export class NatsLink {
  readonly config: NatsConfig;
  readonly connection: NatsConnection;
  readonly manager: JetStreamManager;
  readonly #waiting = new Set<(reason: Error) => void>();

  private constructor(config: NatsConfig, connection: NatsConnection, manager: JetStreamManager) {
    this.config = config;
    this.connection = connection;
    this.manager = manager;
    connection.closed().then((reason) => {
      for (const fail of this.#waiting) fail(reason ?? new Error('the connection closed'));
    });
  }

  static async open(config: NatsConfig, signal?: AbortSignal): Promise<NatsLink> {
    const { host, port, tls, credentials } = await firstToGreet(natsServers(config.url), signal);
    const connection = await connect({
      servers: `${host}:${port}`,
      ...credentials,
      ...(config.credentials && { authenticator: credentialsIn(config.credentials) }),
      ...((tls || config.tls) && { tls: tlsFor(host, config.tls) }),
      name: 'cutover',
      reconnect: false,
      timeout: CONNECT_MS,
      pingInterval: REQUEST_MS,
      noAsyncTraces: true,
    });
    const manager = await jetstreamManager(connection, { checkAPI: false, timeout: REQUEST_MS });
    return new NatsLink(config, connection, manager);
  }

  /** Creates the stream if it is missing. One that exists is left as its operator set it. */
  async stream(): Promise<StreamInfo> {
    const { stream: name, subjectPrefix, replicas } = this.config;
    const add = () => this.manager.streams.add({ name, subjects: [`${subjectPrefix}>`], num_replicas: replicas });
    return findOrCreate(async () => (await this.find(name)) ?? add());
  }

  async find(stream: string): Promise<StreamInfo | undefined> {
    try {
      return await this.manager.streams.info(stream);
    } catch (error) {
      if (error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound) return undefined;
      throw error;
    }
  }

  /** For work that would otherwise wait for ever on a connection that has closed. */
  whileOpen<Result>(work: Promise<Result>, timeoutMs: number): Promise<Result> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => fail(new Error('timeout')), timeoutMs);
      const forget = (): void => {
        clearTimeout(timer);
        this.#waiting.delete(fail);
      };
      const fail = (reason: Error): void => {
        forget();
        reject(reason);
      };
      this.#waiting.add(fail);
      work.then(resolve, reject).finally(forget);
    });
  }

  close(): Promise<void> {
    return this.connection.close();
  }
}

/** Of two machines that create one stream or bucket together, NATS may refuse one. That one then finds it there. */
export function findOrCreate<Found>(attempt: () => Promise<Found>): Promise<Found> {
  return attempt().catch((error) =>
    error instanceof JetStreamApiError ? sleep(CREATION_MS).then(attempt) : Promise.reject(error),
  );
}

/** Whether a write was refused because another had come since the revision that it names. */
export function isOvertaken(error: unknown): boolean {
  return error instanceof JetStreamApiError && OVERTAKEN.includes(error.code);
}

/** The client's parser takes only lines that end in a line feed alone. */
function credentialsIn(path: string): Authenticator {
  return credsAuthenticator(Buffer.from(`${readTextFile(path).replaceAll('\r', '')}\n`));
}

/** Without `host`, the certificate of a server that is named by its address would be checked against `localhost`. */
function tlsFor(host: string, files: NatsConfig['tls']): TlsOptions & { host: string } {
  return { host: unbracketed(host), caFile: files?.ca, certFile: files?.cert, keyFile: files?.key };
}

function unbracketed(host: string): string {
  return host.replace(/^\[|\]$/g, '');
}

/** The NATS client cannot abandon a server that accepts and then says nothing: its socket would keep us from exiting. */
async function firstToGreet(servers: NatsServer[], signal?: AbortSignal): Promise<NatsServer> {
  signal?.throwIfAborted();
  const sockets = servers.map(({ host, port }) => createConnection({ host: unbracketed(host), port }));
  const abandon = (): void => {
    for (const socket of sockets) socket.destroy(new Error('no answer'));
  };
  const timer = setTimeout(abandon, CONNECT_MS);
  signal?.addEventListener('abort', abandon);
  try {
    const greetings = sockets.map(async (socket, index) => {
      socket.on('error', () => {}).on('end', () => socket.destroy(new Error('the connection closed')));
      await once(socket, 'data');
      return servers[index] as NatsServer;
    });
    return await Promise.any(greetings);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abandon);
    abandon();
  }
}

/** `what` names the thing on NATS that was wanted, where that is not the log's stream. */
export function unreachable({ url, stream }: NatsConfig, cause: unknown, what?: string): CutoverError {
  if (cause instanceof CutoverError) return cause;
  const addresses = natsServers(url).map(({ host, port }) => `${host}:${port}`);
  const message = `${what ?? `The stream ${stream}`} on NATS at ${addresses.join(', ')} is unavailable: ${messageOf(cause)}.`;
  const hint = `Check that NATS runs with JetStream, and \`nats.url\`.${what ? '' : ' Events wait on this machine meanwhile.'}`;
  return new CutoverError('unavailable', message, hint);
}
