import { readFileSync } from 'node:fs';
import type { SASLOptions } from 'kafkajs';
import { Refusal } from '#libs/runtime';

/** Plain data, so that it can go to another thread. */
export interface KafkaSettings {
  brokers: string[];
  /** Begins the names of Eddy's own topics and groups. */
  prefix: string;
  /** Of the events topic, if it has to be made. */
  partitions: number;
  /** How long a server may be silent before its runs go to others. */
  sessionMs: number;
  tls?: { ca?: string; cert?: string; key?: string };
  sasl?: SASLOptions;
}

type Environment = Record<string, string | undefined>;

const PARTITIONS_MAX = 1024;
const MECHANISMS = ['plain', 'scram-sha-256', 'scram-sha-512'];

export const eventsTopic = ({ prefix }: KafkaSettings): string => `${prefix}.events`;
export const deadLetterTopic = ({ prefix }: KafkaSettings): string => `${prefix}.dead-letters`;

/** Kafka keeps the names that begin with `__` for itself. */
export function isOwnTopic(settings: KafkaSettings, topic: string): boolean {
  return topic.startsWith('__') || topic === eventsTopic(settings) || topic === deadLetterTopic(settings);
}

/** `brokers` is a list of HOST:PORT with commas. Everything else comes from variables, as some of it is secret. */
export function kafkaSettings(brokers: string, environment: Environment): KafkaSettings {
  const setting = (name: string): string | undefined => environment[`EDDY_KAFKA_${name}`]?.trim() || undefined;
  const prefix = setting('PREFIX') ?? 'eddy';
  if (!/^[a-z][a-z\d-]{0,62}$/.test(prefix))
    refuse('EDDY_KAFKA_PREFIX is a letter a-z, then up to 62 of a-z, 0-9 and -.');
  return {
    brokers: brokers.split(',').map(checkBroker),
    prefix,
    partitions: wholeSetting(environment, 'EDDY_KAFKA_PARTITIONS', 32, 1, PARTITIONS_MAX),
    sessionMs: wholeSetting(environment, 'EDDY_KAFKA_SESSION_SECONDS', 8, 3, 300) * 1000,
    tls: tlsOf(setting),
    sasl: saslOf(setting('SASL')?.toLowerCase(), setting('USERNAME'), environment.EDDY_KAFKA_PASSWORD),
  };
}

function wholeSetting(from: Environment, name: string, usual: number, least: number, most: number): number {
  const text = from[name]?.trim() || String(usual);
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  return refuse(`${name} is a whole number from ${least} to ${most}, not ${JSON.stringify(text)}.`);
}

function checkBroker(given: string): string {
  const [address, port] = /^[\w.-]+:(\d{1,5})$/.exec(given.trim()) ?? [];
  if (address !== undefined && Number(port) < 65_536) return address;
  // It is not quoted, since it may be a URL with a password.
  return refuse('Give the Kafka brokers as HOST:PORT, with commas between them and no scheme or credentials.');
}

function tlsOf(setting: (name: string) => string | undefined): KafkaSettings['tls'] {
  const [ca, cert, key] = ['TLS_CA', 'TLS_CERT', 'TLS_KEY'].map((name) => {
    const path = setting(name);
    try {
      return path && readFileSync(path, 'utf8');
    } catch (error) {
      return refuse(`Cannot read the file that EDDY_KAFKA_${name} names: ${(error as Error).message}.`);
    }
  });
  if ((cert === undefined) !== (key === undefined)) refuse('EDDY_KAFKA_TLS_CERT and EDDY_KAFKA_TLS_KEY go together.');
  const hasFiles = (ca ?? cert) !== undefined;
  const wanted = setting('TLS')?.toLowerCase() ?? String(hasFiles);
  if (wanted === 'true') return { ca, cert, key };
  if (wanted !== 'false') refuse('EDDY_KAFKA_TLS is true or false.');
  if (hasFiles) refuse('EDDY_KAFKA_TLS is false, but certificates are given.');
  return undefined;
}

function saslOf(mechanism?: string, username?: string, password?: string): SASLOptions | undefined {
  if (!mechanism && !username && !password) return undefined;
  if (!mechanism || !MECHANISMS.includes(mechanism)) refuse(`Set EDDY_KAFKA_SASL to one of ${MECHANISMS.join(', ')}.`);
  if (!username || !password) refuse('EDDY_KAFKA_SASL needs EDDY_KAFKA_USERNAME and EDDY_KAFKA_PASSWORD.');
  return { mechanism, username, password } as SASLOptions;
}

function refuse(message: string): never {
  throw Refusal.of('usage', message);
}
