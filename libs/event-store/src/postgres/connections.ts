import { existsSync } from 'node:fs';
import { Pool, type PoolClient, type PoolConfig } from 'pg';

const CONNECT_MS = 10_000;
/** Debian and Alpine, Red Hat, SUSE, and macOS and the BSDs keep the system's authorities in these files. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const NO_TLS = /does not support SSL/;
const UNTRUSTED = /self.signed certificate|unable to (verify the first|get local issuer) certificate/;

/** A pool that reads `sslmode` and `sslrootcert` as PostgreSQL's own client does, except that `require` verifies. */
export class Connections {
  readonly #pool: Pool;
  /** Under `sslmode=prefer`, this is for a server that has no TLS. */
  readonly #plain: Pool | undefined;
  #isPlain = false;

  constructor(url: string, config: PoolConfig) {
    const [server, query] = url.split('?');
    const settings = new URLSearchParams(query);
    const open = (): Pool => poolOf(settings.size > 0 ? `${server}?${settings.toString()}` : server!, config);
    const mayBePlain = settleTls(settings);
    this.#pool = open();
    settings.set('sslmode', 'disable');
    this.#plain = mayBePlain ? open() : undefined;
  }

  async connect(): Promise<PoolClient> {
    // The server is asked for TLS again whenever no plain connection is left, as after its restart.
    if (this.#isPlain && this.#plain!.totalCount > 0) return this.#plain!.connect();
    try {
      this.#isPlain = false;
      return await this.#pool.connect();
    } catch (thrown) {
      const error = thrown as Error;
      if (UNTRUSTED.test(error.message))
        error.message += ". To trust a private authority, add sslrootcert=PATH to the URL, with its certificate's file";
      if (!this.#plain || !NO_TLS.test(error.message)) throw error;
      this.#isPlain = true;
      return this.#plain.connect();
    }
  }

  async end(): Promise<void> {
    await Promise.all([this.#pool.end(), this.#plain?.end()]);
  }
}

/** Rewrites the settings into those that mean the same to `pg`, and says whether a connection may go without TLS. */
function settleTls(settings: URLSearchParams): boolean {
  let mode = settings.get('sslmode') ?? (settings.has('ssl') ? undefined : process.env.PGSSLMODE);
  if (settings.get('sslrootcert') === 'system') {
    const bundle = process.env.SSL_CERT_FILE || SYSTEM_BUNDLES.find((path) => existsSync(path));
    // With no such file, as on Windows, Node's own list of authorities is used.
    if (bundle) settings.set('sslrootcert', bundle);
    else settings.delete('sslrootcert');
    mode = 'verify-full';
    settings.set('sslmode', mode);
  }
  if (settings.get('uselibpqcompat') === 'true') return mode === 'prefer';
  const isOptional = mode === 'prefer' || mode === 'allow';
  if (isOptional) settings.set('sslmode', settings.has('sslrootcert') ? 'verify-full' : 'no-verify');
  // `pg` verifies under these too, but warns that its next major version will not.
  else if (mode === 'require' || mode === 'verify-ca') settings.set('sslmode', 'verify-full');
  return isOptional;
}

function poolOf(connectionString: string, config: PoolConfig): Pool {
  const own = { connectionString, application_name: 'eddy', connectionTimeoutMillis: CONNECT_MS, keepAlive: true };
  // A connection that is lost says so in an event, and again to its next query. The pool has dropped an idle one.
  return new Pool({ ...own, ...config }).on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
}
