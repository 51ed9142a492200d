import pg from 'pg';
import type { DatabaseAddress } from './url.ts';

const CONNECT_TIMEOUT_MS = 10_000;
const BOUND = 'SCRAM-SHA-256-PLUS';

/** Connects and signs in as libpq would. */
export async function connectClient(address: DatabaseAddress, settings: pg.ClientConfig): Promise<pg.Client> {
  const client = new pg.Client({ ...address.client, connectionTimeoutMillis: CONNECT_TIMEOUT_MS, ...settings });
  // An event without a listener would end the process.
  client.on('error', () => {});
  if (address.client.enableChannelBinding) requireBinding(client);
  try {
    await client.connect();
    return client;
  } catch (error) {
    client.connection.stream.destroy();
    // libpq's `prefer` also goes on in the clear when the server's rules turn down the encrypted attempt.
    const declined = /does not support SSL|pg_hba\.conf/.test((error as Error).message);
    if (!address.tlsOptional || !declined) throw error;
    return connectClient({ ...address, tlsOptional: false, client: { ...address.client, ssl: false } }, settings);
  }
}

/** `pg` binds where it can, and otherwise signs in all the same. This hangs up first. */
function requireBinding({ connection }: pg.Client): void {
  let isProved = false;
  const refuse = (): void =>
    void connection.stream.destroy(new Error('it does not offer channel binding, which the URL requires'));
  connection.on('authenticationSASL', ({ mechanisms }) => mechanisms.includes(BOUND) || refuse());
  // `pg` itself fails if the proof is wrong.
  connection.on('authenticationSASLFinal', () => (isProved = true));
  connection.on('authenticationCleartextPassword', refuse).on('authenticationMD5Password', refuse);
  connection.on('authenticationOk', () => isProved || refuse());
}
