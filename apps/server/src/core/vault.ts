import { createHash } from 'node:crypto';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { EnvironmentSecrets, SECRET_PREFIX, type SecretValue, type SecretValues } from '#libs/handlers';
import { CheckpointedStream, DEFAULT_ORGANISATION, digest, Refusal } from '#libs/runtime';
import { Settings, type Environment } from '../settings.js';
import { EncryptionKey, type SecretOwner as Owner } from './encryption-key.js';
import { Follower } from './follower.js';
import { Infrastructure } from './infrastructure.js';
import { Lifecycle } from './lifecycle.js';
import { Log } from './log.js';

type SecretEvent = Owner & { at?: number } & ({ type: 'secret_set'; sealed: string } | { type: 'secret_deleted' });
/** Gives values that were sealed again, each after the hash of what it replaces. New values use this key too. */
type KeyChanged = { type: 'key_changed'; key: string; resealed: [hash: string, sealed: string][] };
type VaultEvent = SecretEvent | KeyChanged;

/** A value that has been replaced or deleted. A run that read it is still masked for it. */
type Former = { name: string; sealed: string; until: number; inUse: boolean };

type VaultState = { key?: string; stored: Sealed[]; former: (Former & Owner)[] };
type Sealed = Owner & { sealed: string };

const FORGET = 'EDDY_FORGET_SECRETS';
const NO_KEY =
  'The server has no encryption key. Start it with EDDY_ENCRYPTION_KEY, or with EDDY_ENCRYPTION_KEY_FILE naming a file outside the data folder';

/** Every organisation's secrets, which are stored encrypted. */
@Injectable()
export class Vault extends CheckpointedStream<VaultEvent, VaultState> implements OnModuleInit {
  readonly #sealed = new Map<string, Map<string, string>>();
  readonly #former = new Map<string, Former[]>();
  /** Each organisation's values in the clear, from when a result is first masked until one of them changes. */
  readonly #opened = new Map<string, SecretValue[]>();
  #isFollowing = false;
  readonly #key: EncryptionKey | undefined;
  readonly #newKey: EncryptionKey | undefined;
  /** The key with this id was the last to be changed to. */
  #changedTo: string | undefined;

  constructor(
    infrastructure: Infrastructure,
    private readonly settings: Settings,
    private readonly follower: Follower,
    private readonly lifecycle: Lifecycle,
    private readonly log: Log,
  ) {
    super(infrastructure.store, 'secrets');
    const { encryptionKey, newEncryptionKey } = settings;
    if (encryptionKey) this.#key = new EncryptionKey(encryptionKey);
    if (newEncryptionKey) this.#newKey = new EncryptionKey(newEncryptionKey);
  }

  /** A secret that cannot be read cannot be masked, so it stops the start unless the operator gives it up. */
  async onModuleInit(): Promise<void> {
    await this.follower.follow(this);
    this.#isFollowing = true;
    const unreadable = this.save().stored.filter((secret) => this.#openIfAble(secret, secret.sealed) === undefined);
    if (unreadable.length === 0) return;
    // The code stands for these very values, so a variable that is left set deletes nothing at a later start.
    const code = createHash('sha256').update(JSON.stringify(unreadable)).digest('hex').slice(0, 12);
    if (this.settings.text(FORGET) !== code) throw this.#refusalToStart(unreadable, code);
    for (const { organisation, name } of unreadable) {
      await this.append({ type: 'secret_deleted', organisation, name, at: Date.now() });
      this.log.warn(
        { organisation, secret: name },
        'Deleted a secret whose key is lost. Its value is no longer masked.',
      );
    }
  }

  async names(organisation: string): Promise<string[]> {
    await this.sync();
    const given = Object.keys(this.#environment(organisation)).flatMap((name) =>
      name.startsWith(SECRET_PREFIX) ? [name.slice(SECRET_PREFIX.length)] : [],
    );
    return [...new Set([...(this.#sealed.get(organisation)?.keys() ?? []), ...given])].sort();
  }

  isStored(organisation: string, name: string): boolean {
    return this.#sealed.get(organisation)?.has(name) ?? false;
  }

  /** Gives the secret as of the last sync. A stored secret comes before one in the environment. */
  read(organisation: string, name: string): string | undefined {
    const sealed = this.#sealed.get(organisation)?.get(name);
    if (sealed === undefined) return this.#environment(organisation)[SECRET_PREFIX + name];
    return this.#open({ organisation, name }, sealed);
  }

  async set(organisation: string, name: string, value: string): Promise<void> {
    for (;;) {
      const key = this.#sealingKey();
      const sealed = key.seal({ organisation, name }, value);
      const event = { type: 'secret_set', organisation, name, sealed, at: Date.now() } as const;
      // Another server may change the key meanwhile, and then no value may be stored under the old one.
      if (await this.write([event], () => this.#sealingKey() === key)) return;
    }
  }

  /** Seals every value again with the new key, drops what the old key could open, and gives the number of secrets. */
  async changeKey(): Promise<number> {
    const key = this.#newKey;
    if (!key) throw Refusal.of('no_encryption_key', 'Start every server with EDDY_NEW_ENCRYPTION_KEY first.');
    for (;;) {
      await this.sync();
      const { revision } = this;
      const { stored, former } = this.save();
      const resealed = [...stored, ...former].flatMap((secret): KeyChanged['resealed'] => {
        const value = this.#key?.open(secret, secret.sealed);
        return value === undefined ? [] : [[digest(secret.sealed), key.seal(secret, value)]];
      });
      if (!(await this.write([{ type: 'key_changed', key: key.id, resealed }], () => this.revision === revision)))
        continue;
      await this.compact();
      return stored.length;
    }
  }

  async delete(organisation: string, name: string): Promise<void> {
    await this.sync();
    if (!this.isStored(organisation, name))
      throw Refusal.of('unknown_secret', `There is no stored secret named ${name}.`);
    await this.append({ type: 'secret_deleted', organisation, name, at: Date.now() });
  }

  /** Where one organisation's `secret()` and `env()` look. */
  environmentOf(organisation: string): Environment {
    const get = (_: object, variable: string): string | undefined => {
      if (!variable.startsWith(SECRET_PREFIX)) return this.#environment(organisation)[variable];
      const name = variable.slice(SECRET_PREFIX.length);
      const value = this.read(organisation, name);
      if (value !== undefined) return value;
      const other = organisation === DEFAULT_ORGANISATION ? `, or start the server with ${variable}` : '';
      throw new Error(`secret('${name}') has no value: store it with PUT /v1/secrets/${name}${other}.`);
    };
    return new Proxy({}, { get, getOwnPropertyDescriptor: () => ({ configurable: true }) });
  }

  /** What one organisation's results are masked for. */
  valuesOf(organisation: string): SecretValues {
    return { list: () => this.#opened.get(organisation) ?? this.#openAll(organisation) };
  }

  protected apply(event: VaultEvent): void {
    if (event.type === 'key_changed') return this.#reseal(event);
    const secrets = this.#sealed.get(event.organisation) ?? new Map<string, string>();
    this.#sealed.set(event.organisation, secrets);
    this.#opened.delete(event.organisation);
    const old = secrets.get(event.name);
    if (old !== undefined) this.#retire(event, old);
    if (event.type === 'secret_set') secrets.set(event.name, event.sealed);
    else secrets.delete(event.name);
    if (event.type === 'secret_set' && this.#isFollowing) this.#demandReadable(event, event.sealed);
  }

  protected save(): VaultState {
    const stored = [...this.#sealed].flatMap(([organisation, secrets]) =>
      [...secrets].map(([name, sealed]) => ({ organisation, name, sealed })),
    );
    const former = [...this.#former].flatMap(([organisation, values]) =>
      values.map((value) => ({ organisation, ...value })),
    );
    return { key: this.#changedTo, stored, former };
  }

  protected restore({ key, stored, former }: VaultState): void {
    this.#changedTo = key;
    for (const map of [this.#sealed, this.#former, this.#opened]) map.clear();
    for (const { organisation, name, sealed } of stored) {
      const secrets = this.#sealed.get(organisation) ?? new Map<string, string>();
      this.#sealed.set(organisation, secrets.set(name, sealed));
      if (this.#isFollowing) this.#demandReadable({ organisation, name }, sealed);
    }
    for (const { organisation, ...value } of former) {
      if (this.#former.get(organisation)?.push(value) === undefined) this.#former.set(organisation, [value]);
    }
  }

  #reseal({ key, resealed }: KeyChanged): void {
    const replacements = new Map(resealed);
    const replace = <Secret extends Sealed>(secret: Secret): Secret => ({
      ...secret,
      sealed: replacements.get(digest(secret.sealed)) ?? secret.sealed,
    });
    const { stored, former } = this.save();
    this.restore({ key, stored: stored.map(replace), former: former.map(replace) });
  }

  /** Another server has stored a secret. One that cannot read it could not mask it, and must leave its runs to the others. */
  #demandReadable(owner: Owner, sealed: string): void {
    if (this.#openIfAble(owner, sealed) !== undefined) return;
    this.lifecycle.onFatal(
      this.#key
        ? Refusal.of('wrong_encryption_key', wrongKeyMessage(owner))
        : Refusal.of('no_encryption_key', `Another server has stored the secret ${owner.name}. ${NO_KEY}.`),
    );
  }

  #open(owner: Owner, sealed: string): string {
    const value = this.#openIfAble(owner, sealed);
    if (value !== undefined) return value;
    throw this.#key ? Refusal.of('wrong_encryption_key', wrongKeyMessage(owner)) : noKey();
  }

  #openIfAble(owner: Owner, sealed: string): string | undefined {
    return this.#key?.open(owner, sealed) ?? this.#newKey?.open(owner, sealed);
  }

  #refusalToStart(unreadable: Owner[], code: string): Refusal {
    const loss = `That deletes the stored secrets that cannot be read (${unreadable.length}), and their values are no longer masked, so replace them with new ones.`;
    const wayOut = `If the key is lost, start the server once with ${FORGET}=${code}. ${loss}`;
    return this.#key
      ? Refusal.of('wrong_encryption_key', `${wrongKeyMessage(unreadable[0]!)} ${wayOut}`)
      : Refusal.of('no_encryption_key', `The stored secrets cannot be read. ${NO_KEY}. ${wayOut}`);
  }

  #openAll(organisation: string): SecretValue[] {
    const present = { until: Infinity, inUse: true };
    const stored = Array.from(this.#sealed.get(organisation) ?? [], ([name, sealed]) => ({ name, sealed, ...present }));
    const values = [...new EnvironmentSecrets(this.#environment(organisation)).list()];
    for (const { name, sealed, until, inUse } of [...stored, ...(this.#former.get(organisation) ?? [])]) {
      const value = this.#openIfAble({ organisation, name }, sealed);
      // No step here is given a value that was stored with another key.
      if (value !== undefined) values.push({ name, value, until, inUse });
    }
    this.#opened.set(organisation, values);
    return values;
  }

  /** Only the last value of a secret that still exists stays in use, so that rotating one does not slow every result. */
  #retire({ type, organisation, name, at = Date.now() }: SecretEvent, sealed: string): void {
    const former = this.#former.get(organisation) ?? [];
    this.#former.set(organisation, former);
    const last = former.findLast((value) => value.name === name);
    if (last) last.inUse = false;
    // This server has gone on giving it out until now, which may be later than another server replaced it.
    former.push({ name, sealed, until: this.#isFollowing ? Date.now() : at, inUse: type === 'secret_set' });
  }

  #environment(organisation: string): Environment {
    return organisation === DEFAULT_ORGANISATION ? this.settings.env : {};
  }

  /** The new key seals nothing until it is changed to, since some server may not have it yet. */
  #sealingKey(): EncryptionKey {
    if (this.#newKey && this.#newKey.id === this.#changedTo) return this.#newKey;
    if (this.#key) return this.#key;
    throw noKey();
  }
}

function noKey(): Refusal {
  return Refusal.of('no_encryption_key', `${NO_KEY}. Make one with: openssl rand -hex 32`);
}

function wrongKeyMessage({ name }: Owner): string {
  return `The encryption key is not the one that the secret ${name} was stored with. Start the server with that key.`;
}
