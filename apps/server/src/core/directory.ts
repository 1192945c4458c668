import { hash, randomBytes, randomUUID } from 'node:crypto';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import type { ApiKey, Role } from '#libs/client';
import { timeOf } from '#libs/engine';
import { DEFAULT_ORGANISATION, Refusal, SharedStream } from '#libs/runtime';
import type { Caller } from '../bus/caller.js';
import { Follower } from './follower.js';
import { Infrastructure } from './infrastructure.js';

interface StoredKey {
  id: string;
  organisation: string;
  name: string;
  role: Role;
  handlers?: string[];
  hash: string;
  at: number;
}

type DirectoryEvent =
  | { type: 'organisation_created' | 'key_created'; key: StoredKey }
  /** Without `replaces`, it counts only if there has never been a first key. */
  | { type: 'first_key_set'; key: StoredKey; replaces: boolean }
  | { type: 'failure_flow_set'; organisation: string; flow: string | null }
  | { type: 'key_revoked'; id: string }
  | { type: 'retention_set'; organisation: string; days: number | null };

/** The organisations and their API keys, of which only the hashes are kept. */
@Injectable()
export class Directory extends SharedStream<DirectoryEvent> implements OnModuleInit {
  readonly organisations = new Set([DEFAULT_ORGANISATION]);
  /** An organisation that is not here keeps its runs for ever. */
  readonly retentionDays = new Map<string, number | null>();
  /** Holds the `on_failure` for the flows that name none. */
  readonly failureFlows = new Map<string, string | null>();
  readonly #keys = new Map<string, StoredKey>();
  readonly #callers = new Map<string, Caller>();
  readonly #revoked = new Set<string>();
  #first: StoredKey | undefined;

  constructor(
    infrastructure: Infrastructure,
    private readonly follower: Follower,
  ) {
    super(infrastructure.store, 'directory');
  }

  onModuleInit(): Promise<void> {
    return this.follower.follow(this);
  }

  /** Who an `Authorization` header stands for, if that is known without asking the store. */
  recognise(authorization: string | undefined): Caller | undefined {
    const key = /^Bearer +(\S+)$/i.exec(authorization ?? '')?.[1];
    return key === undefined ? undefined : this.#callers.get(hashOf(key));
  }

  /** @throws Refusal `unauthorised` */
  async authenticate(authorization: string | undefined): Promise<Caller> {
    if (!authorization) throw Refusal.of('unauthorised', 'Send an API key, as "Authorization: Bearer KEY".');
    const known = this.recognise(authorization);
    if (known) return known;
    // Another server may have made the key just now.
    await this.sync();
    const caller = this.recognise(authorization);
    if (!caller) throw Refusal.of('unauthorised', 'The API key is unknown or revoked. Send it as "Bearer KEY".');
    return caller;
  }

  isRevoked({ keyId }: Caller): boolean {
    return keyId !== undefined && !this.#keys.has(keyId);
  }

  /** Makes the first key unless there has been one, and gives it if so. */
  async makeFirstKey(): Promise<string | undefined> {
    if (this.#first) return undefined;
    const { key, secret } = newKey(DEFAULT_ORGANISATION, 'admin', 'admin');
    await this.append({ type: 'first_key_set', key, replaces: false });
    return this.#keys.has(key.id) ? secret : undefined;
  }

  /** Puts this in the first key's place. Says no if it has been revoked. */
  async setFirstKey(secret: string): Promise<boolean> {
    const { key } = newKey(DEFAULT_ORGANISATION, 'admin', 'admin', secret);
    if (this.#revoked.has(key.hash)) return false;
    if (!this.#callers.has(key.hash)) await this.append({ type: 'first_key_set', key, replaces: true });
    return true;
  }

  /** Gives its first admin key. */
  async createOrganisation(name: string): Promise<string> {
    const { key, secret } = newKey(name, 'admin', 'admin');
    await this.append({ type: 'organisation_created', key });
    if (!this.#keys.has(key.id)) throw Refusal.of('conflict', `There is already an organisation named ${name}.`);
    return secret;
  }

  async createKey(
    organisation: string,
    name: string,
    role: Role,
    handlers?: string[],
  ): Promise<ApiKey & { key: string }> {
    const { key, secret } = newKey(organisation, name, role);
    if (handlers) key.handlers = handlers;
    await this.append({ type: 'key_created', key });
    return { ...shown(key), key: secret };
  }

  async keysOf(organisation: string): Promise<ApiKey[]> {
    await this.sync();
    return [...this.#keys.values()].filter((key) => key.organisation === organisation).map(shown);
  }

  async revoke(organisation: string, id: string): Promise<void> {
    await this.sync();
    if (this.#keys.get(id)?.organisation !== organisation)
      throw Refusal.of('unknown_key', `There is no key with the id ${id}.`);
    await this.append({ type: 'key_revoked', id });
    if (this.#keys.has(id))
      throw Refusal.of('conflict', "This is the organisation's last admin key. Make another before revoking it.");
  }

  protected apply(event: DirectoryEvent): void {
    if (event.type === 'key_revoked') return this.#revoke(this.#keys.get(event.id));
    if (event.type === 'retention_set') return void this.retentionDays.set(event.organisation, event.days);
    if (event.type === 'failure_flow_set') return void this.failureFlows.set(event.organisation, event.flow);
    const { key } = event;
    if (event.type === 'organisation_created') {
      if (this.organisations.has(key.organisation)) return;
      this.organisations.add(key.organisation);
    } else if (event.type === 'first_key_set') {
      if (this.#first && (!event.replaces || this.#first.hash === key.hash)) return;
      if (this.#first) this.#remove(this.#first);
      this.#first = key;
    }
    this.#keys.set(key.id, key);
    const { organisation, name, role, handlers } = key;
    this.#callers.set(key.hash, { organisation, name, role, handlers, keyId: key.id });
  }

  /** A revocation is judged in the fold, so that two admins who revoke each other at once cannot lock the organisation out. */
  #revoke(key: StoredKey | undefined): void {
    const isOtherAdmin = (other: StoredKey): boolean =>
      other !== key && other.role === 'admin' && other.organisation === key?.organisation;
    if (!key || ![...this.#keys.values()].some(isOtherAdmin)) return;
    this.#revoked.add(key.hash);
    this.#remove(key);
  }

  #remove(key: StoredKey): void {
    this.#keys.delete(key.id);
    this.#callers.delete(key.hash);
  }
}

function newKey(
  organisation: string,
  name: string,
  role: Role,
  secret = `eddy_${randomBytes(32).toString('base64url')}`,
): { key: StoredKey; secret: string } {
  return { key: { id: randomUUID(), organisation, name, role, hash: hashOf(secret), at: Date.now() }, secret };
}

/** A key is random and long, so it needs no salt or stretching. */
function hashOf(secret: string): string {
  return hash('sha256', secret, 'base64url');
}

function shown({ id, name, role, handlers, at }: StoredKey): ApiKey {
  return { id, name, role, ...(handlers && { handlers }), created_at: timeOf(at) };
}
