import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { tempDir } from './cleanup.ts';
import { handToUnprivileged, unprivileged } from './server-process.ts';

export interface Certificate {
  caFile: string;
  certFile: string;
  keyFile: string;
}

/** A certificate for the name `localhost` alone, so that `127.0.0.1` serves to test a wrong host name. */
export function localhostCertificate(): Certificate {
  const folder = handToUnprivileged(tempDir());
  const issue = (name: string, ...extra: string[]): void => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-keyout', `${name}.key`];
    const certificate = ['-x509', '-days', '2', '-subj', `/CN=${name}`, '-out', `${name}.crt`];
    execFileSync('openssl', ['req', ...key, ...certificate, ...extra], { cwd: folder, stdio: 'pipe', ...unprivileged });
  };
  const leaf = ['-addext', 'subjectAltName=DNS:localhost', '-addext', 'basicConstraints=CA:FALSE'];
  issue('ca');
  issue('localhost', '-CA', 'ca.crt', '-CAkey', 'ca.key', ...leaf);
  return {
    caFile: join(folder, 'ca.crt'),
    certFile: join(folder, 'localhost.crt'),
    keyFile: join(folder, 'localhost.key'),
  };
}
