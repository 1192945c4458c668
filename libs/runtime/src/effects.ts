import type { CallEffect, Effect, News } from '#libs/engine';
import { ChildLink } from './child-link.js';
import type { Client, Link, Surroundings } from './surroundings.js';
import { VisitingLink } from './visiting-link.js';

type Linked = Exclude<Effect, { type: 'call' | 'none' }>;

/** Brings about what a run's stored state asks for. Asking twice for the same thing does it once. */
export class Effects {
  /** Without `abort`, the handler was not called. */
  readonly #calls = new Map<string, { attempt: number; abort?: () => void }>();
  readonly #links = new Map<string, Link<Linked>>();
  #stopped = false;

  constructor(
    private readonly around: Surroundings,
    private readonly client: Client,
  ) {}

  get quiet(): boolean {
    for (const link of this.#links.values()) if (!link.quiet) return false;
    return true;
  }

  get idle(): boolean {
    if (this.#calls.size > 0) return false;
    for (const link of this.#links.values()) if (!link.idle) return false;
    return true;
  }

  /** The keys of the attempts that were asked for and never begun. */
  get uncalled(): string[] {
    return [...this.#calls].filter(([, { abort }]) => !abort).map(([key]) => key);
  }

  apply(effect: Effect): void {
    const { key } = effect;
    if (effect.type === 'call') return this.#call(effect);
    const link = this.#links.get(key);
    if (effect.type === 'none') {
      this.#calls.get(key)?.abort?.();
      this.#calls.delete(key);
      void link?.stop();
      this.#links.delete(key);
    } else if (link) {
      link.update(effect);
    } else if (!this.#stopped) {
      this.#links.set(key, this.#link(effect));
    }
  }

  poke(key: string): void {
    this.#links.get(key)?.poke?.();
  }

  /** Aborts what is in flight, and begins nothing more. Says whether the children have been put to sleep. */
  async stop(): Promise<boolean> {
    this.#stopped = true;
    for (const { abort } of this.#calls.values()) abort?.();
    const stopping = Array.from(this.#links.values(), async (link) => link.stop());
    this.#links.clear();
    return !(await Promise.all(stopping)).includes(false);
  }

  #link(effect: Linked): Link<Linked> {
    const { around, client } = this;
    const { state } = client;
    if (effect.type === 'child') return new ChildLink(around, client, effect);
    if (effect.type === 'event')
      return new VisitingLink(client, effect, (wanted) => around.mailboxes.visit(state.start.id, wanted));
    return new VisitingLink(client, effect, (wanted) => around.admission.visit(state, wanted));
  }

  #call({ key, shownKey, attempt, idempotencyKey, handler, params, late, timeoutSeconds }: CallEffect): void {
    if (this.#calls.get(key)?.attempt === attempt) return;
    const { client } = this;
    if (this.#stopped || client.passive) {
      this.#calls.set(key, { attempt });
      return;
    }

    let charge: (News & { type: 'credits_charged' }) | undefined;
    const onCharge = (credits: number): void => {
      // One that has not been given its time is still in the queue, and can take more.
      if (charge && !('at' in charge)) charge.credits += credits;
      else client.submit((charge = { type: 'credits_charged', key, credits }));
    };
    const call = {
      runId: client.state.start.id,
      key: shownKey,
      attempt,
      idempotencyKey,
      handler,
      params,
      late,
      timeoutSeconds,
      onCharge,
    };
    const entry = {
      attempt,
      abort: this.around.handlers.start(call, (result) => {
        entry.abort = finished;
        const news = { type: 'attempt_ended', key, attempt, ...result } as const;
        client.submit(result.error ? { ...news, draw: Math.round(this.around.random() * 999) / 1000 } : news);
      }),
    };
    this.#calls.set(key, entry);
  }
}

function finished(): void {}
