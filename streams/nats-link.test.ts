import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { nkeys } from '@nats-io/transport-node';
import { expect, test } from 'vitest';
import { localhostCertificate } from '../testing/certificate.ts';
import { tempDir } from '../testing/cleanup.ts';
import { appendCalls, numbersOf, openLog, readEvents } from '../testing/event-logs.ts';
import { natsBinary } from '../testing/nats.ts';
import { freePort, startServerProcess } from '../testing/server-process.ts';

async function natsWith(settings: string) {
  const [port, dir] = [await freePort(), tempDir()];
  writeFileSync(join(dir, 'conf'), `listen: 127.0.0.1:${port}\njetstream { store_dir: "${dir}" }\n${settings}`);
  const command = [natsBinary(), '--config', join(dir, 'conf')];
  await startServerProcess({ command, ready: /Server is ready/, stopSignal: 'SIGINT' });
  return port;
}

async function roundTrip(nats: object) {
  const { log, close } = await openLog({ nats });
  await appendCalls(log, [1]);
  return numbersOf(await readEvents(log).finally(close));
}

test("TLS checks the server's authority and name, and shows our certificate", async () => {
  const { caFile: ca, certFile: cert, keyFile: key } = localhostCertificate();
  const port = await natsWith(`tls { cert_file: "${cert}", key_file: "${key}", ca_file: "${ca}", verify: true }`);
  const url = `nats://localhost:${port}`;
  expect(await roundTrip({ url, tls: { ca, cert, key } })).toEqual([1]);
  await expect(roundTrip({ url, tls: { cert, key } })).rejects.toThrow('certificate');
  await expect(roundTrip({ url, tls: { ca } })).rejects.toMatchObject({ code: 'unavailable' });
  await expect(roundTrip({ url: `nats://127.0.0.1:${port}`, tls: { ca, cert, key } })).rejects.toThrow('altnames');
  await expect(roundTrip({ url: `nats://localhost:${await natsWith('')}`, tls: {} })).rejects.toThrow('tls');
});

test('a credentials file signs in, however its lines end', async () => {
  const [operator, system, account, user] = [
    nkeys.createOperator(),
    nkeys.createAccount(),
    nkeys.createAccount(),
    nkeys.createUser(),
  ];
  const encoded = (part: object) => Buffer.from(JSON.stringify(part)).toString('base64url');
  function jwt(issuer: typeof user, subject: typeof user, nats: object) {
    const claims = { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), iat: 1, nats: { version: 2, ...nats } };
    const text = `${encoded({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encoded(claims)}`;
    return `${text}.${Buffer.from(issuer.sign(Buffer.from(text))).toString('base64url')}`;
  }
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 };
  const port = await natsWith(`operator: ${jwt(operator, operator, { type: 'operator' })}
    system_account: ${system.getPublicKey()}
    resolver: MEMORY
    resolver_preload: {
      ${system.getPublicKey()}: ${jwt(operator, system, { type: 'account' })}
      ${account.getPublicKey()}: ${jwt(operator, account, { type: 'account', limits })}
    }`);
  const block = (name: string, text: string) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n`;
  const written = `${block('NATS USER JWT', jwt(account, user, { type: 'user', ...unlimited }))}\n${block('USER NKEY SEED', Buffer.from(user.getSeed()).toString())}`;
  const [url, credentials] = [`nats://127.0.0.1:${port}`, join(tempDir(), 'user.creds')];

  await expect(roundTrip({ url })).rejects.toThrow('Authorization');
  await expect(roundTrip({ url, credentials })).rejects.toThrow('user.creds');
  for (const [index, text] of [written, `\uFEFF${written.replaceAll('\n', '\r\n')}`, written.trim()].entries()) {
    writeFileSync(credentials, text);
    expect(await roundTrip({ url, credentials, stream: `S${index}`, subjectPrefix: `s${index}` })).toEqual([1]);
  }
});
