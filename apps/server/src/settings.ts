import { delimiter, isAbsolute, relative, resolve, sep } from 'node:path';
import type { RunLimits } from '#libs/engine';
import { DEFAULT_DATA_FOLDER } from '#libs/event-store';
import { Refusal } from '#libs/runtime';
import { readText } from '#libs/sdk';

export type Environment = Readonly<Record<string, string | undefined>>;

/** What the command line may give. Each comes before its environment variable. */
export interface Flags {
  data?: string;
  host?: string;
  port?: number;
  flows?: string;
  handlers?: string | string[];
  allowEnv?: string[];
  allowRead?: string[];
  maxOpenIterations?: number;
  maxBytesHeld?: number;
  store?: string;
  kafka?: string;
  history?: string;
}

const MIB = 1024 * 1024;
const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'];
const ENCRYPTION_KEY_MIN = 32;

/** Everything that the operator chooses, checked once. */
export class Settings {
  readonly data: string;
  readonly host: string;
  readonly port: number;
  readonly grpcHost: string;
  /** Undefined is the default port, or any if that is taken. */
  readonly grpcPort: number | 'off' | undefined;
  readonly flows: string | undefined;
  readonly handlers: string | string[] | undefined;
  /** A cluster has all three, and one machine may have `kafka` for its triggers. */
  readonly store: string | undefined;
  readonly kafka: string | undefined;
  readonly history: string | undefined;
  readonly allowEnv: string[];
  readonly allowRead: string[];
  readonly runLimits: Partial<RunLimits>;
  readonly apiKey: string | undefined;
  readonly encryptionKey: string | undefined;
  readonly newEncryptionKey: string | undefined;
  readonly httpAllow: string;
  readonly mcpOrigins: string[];
  readonly logLevel: string;
  readonly graceSeconds: number;
  /** The other servers of a cluster reach this one here. */
  readonly advertisedUrl: string | undefined;
  readonly workerHeartbeatMs: number;
  readonly bodyBytesMax: number;
  /** For each organisation. */
  readonly callsMax: number;
  readonly feedsMax: number;

  /** @throws Refusal `usage`, naming the setting. */
  constructor(
    readonly flags: Flags,
    readonly env: Environment,
  ) {
    this.data = flags.data ?? this.text('EDDY_DATA') ?? DEFAULT_DATA_FOLDER;
    this.host = flags.host ?? this.text('EDDY_HOST') ?? '127.0.0.1';
    if (this.host === '') refuse('--host needs an address, such as 127.0.0.1 or 0.0.0.0.');
    this.port = flags.port ?? this.whole('EDDY_PORT', 4700, 0);
    if (this.port > 65535) refuse(`The port must be from 0 to 65535; got ${this.port}.`);
    this.grpcHost = this.text('EDDY_GRPC_HOST') ?? '127.0.0.1';
    this.grpcPort = this.#grpcPort();
    this.flows = flags.flows ?? this.text('EDDY_FLOWS');
    this.handlers = flags.handlers ?? this.text('EDDY_HANDLERS')?.split(delimiter);
    this.store = flags.store ?? this.text('EDDY_STORE');
    this.kafka = flags.kafka ?? this.text('EDDY_KAFKA');
    this.history = flags.history ?? this.text('EDDY_HISTORY');
    const missing = (['store', 'kafka', 'history'] as const).filter((name) => this[name] === undefined);
    if ((this.store ?? this.history) !== undefined && missing.length > 0)
      refuse(`A cluster needs --store, --kafka and --history. Give --${missing.join(' and --')} too.`);
    this.allowEnv = flags.allowEnv ?? [];
    this.allowRead = flags.allowRead ?? [];
    this.runLimits = {
      ...(flags.maxOpenIterations && { open_iterations: flags.maxOpenIterations }),
      ...(flags.maxBytesHeld && { bytes_held: flags.maxBytesHeld }),
    };
    this.apiKey = this.text('EDDY_API_KEY');
    if (this.apiKey && !/^[!-~]{1,1000}$/.test(this.apiKey))
      refuse('EDDY_API_KEY must fit in a header: up to 1,000 ASCII characters, without spaces.');
    this.encryptionKey = this.#encryptionKey('EDDY_ENCRYPTION_KEY');
    this.newEncryptionKey = this.#encryptionKey('EDDY_NEW_ENCRYPTION_KEY');
    if (this.newEncryptionKey && !this.encryptionKey)
      refuse('EDDY_NEW_ENCRYPTION_KEY goes beside the present key, in EDDY_ENCRYPTION_KEY.');
    this.httpAllow = this.text('EDDY_HTTP_ALLOW') ?? '';
    this.mcpOrigins = (this.text('EDDY_MCP_ORIGINS')?.match(/[^\s,]+/g) ?? []).map(originOf);
    this.logLevel = this.text('EDDY_LOG_LEVEL')?.toLowerCase() ?? 'info';
    if (!LOG_LEVELS.includes(this.logLevel))
      refuse(`EDDY_LOG_LEVEL must be one of ${LOG_LEVELS.join(', ')}; got "${this.logLevel}".`);
    this.graceSeconds = this.whole('EDDY_GRACE_SECONDS', 25, 0);
    this.advertisedUrl = this.text('EDDY_ADVERTISED_URL')?.replace(/\/+$/, '');
    if (this.advertisedUrl && !/^https?:$/.test(URL.parse(this.advertisedUrl)?.protocol ?? ''))
      refuse(`EDDY_ADVERTISED_URL must be like http://10.0.0.5:4700; got "${this.advertisedUrl}".`);
    this.workerHeartbeatMs = this.whole('EDDY_WORKER_HEARTBEAT_MS', 1000, 10);
    this.bodyBytesMax = this.whole('EDDY_MAX_BODY_BYTES', 32 * MIB);
    this.callsMax = this.whole('EDDY_MAX_CALLS', 2000);
    this.feedsMax = this.whole('EDDY_MAX_FEEDS', 200);
  }

  /** An empty variable is an unset one. */
  text(name: string): string | undefined {
    return this.env[name]?.trim() || undefined;
  }

  whole(name: string, fallback: number, least = 1): number {
    const text = this.text(name);
    if (text === undefined) return fallback;
    if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
    return refuse(`${name} must be a whole number from ${least} up; got "${text}".`);
  }

  #grpcPort(): Settings['grpcPort'] {
    const text = this.text('EDDY_GRPC_PORT')?.toLowerCase();
    if (text === undefined || text === 'off') return text;
    if (/^\d+$/.test(text) && Number(text) <= 65535) return Number(text);
    return refuse(`EDDY_GRPC_PORT must be from 0 to 65535, or off; got "${text}".`);
  }

  #encryptionKey(name: string): string | undefined {
    const [given, file] = [this.text(name), this.text(`${name}_FILE`)];
    if (given && file) refuse(`Set ${name} or ${name}_FILE, not both.`);
    if (file && isInside(this.data, file))
      refuse(`${name}_FILE must lie outside the data folder, or a copy of that would give the secrets away.`);
    const key = file ? readText(file).trim() : given;
    if (key !== undefined && key.length < ENCRYPTION_KEY_MIN)
      refuse(`The encryption key needs at least ${ENCRYPTION_KEY_MIN} characters. Make one with: openssl rand -hex 32`);
    return key;
  }
}

function originOf(entry: string): string {
  const { protocol, host } = URL.parse(entry) ?? {};
  if (host && !host.includes('*')) return `${protocol}//${host}`;
  return refuse(`EDDY_MCP_ORIGINS must list origins such as https://app.example; got "${entry}".`);
}

function isInside(folder: string, file: string): boolean {
  const way = relative(resolve(folder), resolve(file));
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

function refuse(message: string): never {
  throw Refusal.of('usage', message);
}
