import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from './cache.js';
import { newFolder } from './service.js';

export type Certificate = Awaited<ReturnType<typeof makeCertificate>>;

/** A self-signed certificate for loopback, as PEM files that any user may read. `both` has the key and the certificate. */
export async function makeCertificate() {
  const folder = newFolder('certificate');
  const [key, cert, both] = [join(folder, 'key.pem'), join(folder, 'cert.pem'), join(folder, 'both.pem')];
  const subject = '-subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1';
  await run('openssl', [...`req -x509 -newkey rsa:2048 -nodes ${subject}`.split(' '), '-keyout', key, '-out', cert]);
  writeFileSync(both, Buffer.concat([readFileSync(key), readFileSync(cert)]));
  for (const path of [folder, key]) chmodSync(path, 0o755);
  return { key, cert, both, dispose: () => rmSync(folder, { recursive: true }) };
}
