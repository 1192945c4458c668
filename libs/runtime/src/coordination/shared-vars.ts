import { randomUUID } from 'node:crypto';
import { markAsStateOf } from '#libs/event-store';
import { jsonBytes, type Json, type JsonObject } from '#libs/json';
import { Refusal } from '../refusal.js';
import { CheckpointedStream } from './checkpointed-stream.js';
import type { Streams } from '../streams/organisation-store.js';

type VarEvent = { type: 'var_set'; name: string; value: Json } | { type: 'var_deleted'; name: string };
type VarsState = { values: [name: string, value: Json][] };

const VALUE_BYTES_MAX = 1024 * 1024;

/** `vars`: the variables that all flows share. */
export class SharedVars extends CheckpointedStream<VarEvent, VarsState> {
  #values = new Map<string, Json>();
  /** This stays the same object until something changes, so that the store knows a large one by identity. */
  #object: JsonObject | undefined;

  /** This tells the store which objects are states of the same variables, so that it stores only what has changed. */
  readonly #identity = randomUUID();

  constructor(store: Streams) {
    super(store, 'vars');
  }

  /** The object that it gives is never changed afterwards. */
  async all(): Promise<JsonObject> {
    await this.sync();
    if (!this.#object) markAsStateOf(this.#identity, (this.#object = Object.fromEntries(this.#values)));
    return this.#object;
  }

  async set(name: string, value: Json): Promise<void> {
    if (!/^[A-Za-z_][A-Za-z0-9_]*$/.test(name)) {
      throw Refusal.of(
        'usage',
        `A variable's name is letters, digits and _, not starting with a digit; got "${name}".`,
      );
    }
    if (jsonBytes(value) > VALUE_BYTES_MAX) {
      throw Refusal.of('vars_too_large', `The value for ${name} is over 1 MiB.`);
    }
    await this.append({ type: 'var_set', name, value });
  }

  /** Says whether the variable existed. */
  async delete(name: string): Promise<boolean> {
    await this.sync();
    if (!this.#values.has(name)) return false;
    await this.append({ type: 'var_deleted', name });
    return true;
  }

  protected save(): VarsState {
    return { values: [...this.#values] };
  }

  protected restore({ values }: VarsState): void {
    [this.#values, this.#object] = [new Map(values), undefined];
  }

  protected apply(event: VarEvent): void {
    this.#object = undefined;
    if (event.type === 'var_set') this.#values.set(event.name, event.value);
    else this.#values.delete(event.name);
  }
}
