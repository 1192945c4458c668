import { ANY_SECRET } from '#libs/engine';
import { DISTINCTIVE_FROM, formsOf, hasLength } from './secret-forms.js';

export const SECRET_PREFIX = 'EDDY_SECRET_';

/** One of an organisation's secrets has this value now, or had it before. */
export interface SecretValue {
  readonly name: string;
  readonly value: string;
  /** The value could be read until this time. For the current value it is infinite. */
  readonly until: number;
  /** A value in use is also masked in runs that never read it. */
  readonly inUse: boolean;
}

/** This is the source of an organisation's secrets. */
export interface SecretValues {
  /** Gives the same list object until a secret changes. */
  list(): readonly SecretValue[];
  /** Receives each value that a step is given. */
  given?(name: string, value: string): void;
}

/** A pattern holds a secret's value and the encoded forms that are searched for in a result. */
export interface SecretPattern {
  name: string;
  value: string;
  forms: string[];
}

/** Picks the secrets to mask in a run's results. It works from stored values, so a restart forgets none. */
export class KnownSecrets {
  readonly #patterns = new WeakMap<SecretValue, SecretPattern>();
  #list: readonly SecretValue[] | undefined;
  #everywhere: SecretPattern[] = [];
  #byName = new Map<string, SecretValue[]>();

  constructor(readonly values: SecretValues) {}

  /** @param read The names that the run has read, each with the time of its first reading. */
  patternsFor(read: Iterable<[name: string, since: number]> | undefined): readonly SecretPattern[] {
    const list = this.values.list();
    if (list !== this.#list) this.#index(list);
    if (!read) return this.#everywhere;
    const patterns = new Set(this.#everywhere);
    for (const [name, since] of read) {
      for (const value of name === ANY_SECRET ? list : (this.#byName.get(name) ?? []))
        if (value.until >= since) patterns.add(this.#patternOf(value));
    }
    return [...patterns];
  }

  #index(list: readonly SecretValue[]): void {
    this.#list = list;
    this.#byName = new Map();
    for (const value of list) {
      if (!this.#byName.has(value.name)) this.#byName.set(value.name, []);
      this.#byName.get(value.name)!.push(value);
    }
    const distinctive = list.filter((secret) => secret.inUse && hasLength(secret.value, DISTINCTIVE_FROM));
    this.#everywhere = distinctive.map((value) => this.#patternOf(value));
  }

  #patternOf(secret: SecretValue): SecretPattern {
    let pattern = this.#patterns.get(secret);
    if (!pattern) {
      const { name, value } = secret;
      this.#patterns.set(secret, (pattern = { name, value, forms: formsOf(value) }));
    }
    return pattern;
  }
}

/**
 * Lists the `EDDY_SECRET_` variables once, since listing the environment is slow. A changed value is added when it is
 * read.
 */
export class EnvironmentSecrets implements SecretValues {
  #list: SecretValue[] | undefined;

  constructor(private readonly environment: Readonly<Record<string, string | undefined>>) {}

  list(): readonly SecretValue[] {
    return (this.#list ??= Object.entries(this.environment).flatMap(([variable, value]) =>
      variable.startsWith(SECRET_PREFIX) && value ? [present(variable.slice(SECRET_PREFIX.length), value)] : [],
    ));
  }

  given(name: string, value: string): void {
    const list = this.list();
    if (!list.some((known) => known.name === name && known.value === value))
      this.#list = [...list, present(name, value)];
  }
}

function present(name: string, value: string): SecretValue {
  return { name, value, until: Infinity, inUse: true };
}
