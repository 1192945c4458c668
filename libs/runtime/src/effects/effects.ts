import { undosOf, type CallEffect, type Effect, type News } from '#libs/engine';
import { ChildLink } from './child-link.js';
import { IsolationLink } from './isolation-link.js';
import { Quarantine } from './quarantine.js';
import { digest } from '../streams/streams.js';
import type { Client, Link, Surroundings } from '../hosting/surroundings.js';
import { VisitingLink } from './visiting-link.js';

type Linked = Exclude<Effect, { type: 'call' | 'none' }>;

interface Attempt {
  attempt: number;
  /** Absent if the handler was not called. */
  abort?: () => void;
  /** For a step that is awaited after its signal has fired. */
  interrupt?: AbortController;
}

/** With a seed and this much of a place, a key stays under the 128 characters that services allow. */
const PLACE_LENGTH_MAX = 80;

/** Brings about what a run's stored state asks for. Asking twice for the same thing does it once. */
export class Effects {
  readonly #calls = new Map<string, Attempt>();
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
      if (effect.convicted) Quarantine.of(this.around.presence).pardon();
    } else if (link) {
      link.update(effect);
    } else if (!this.#stopped) {
      this.#links.set(key, this.#link(effect));
    }
  }

  notify(key: string): void {
    this.#links.get(key)?.notify?.();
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
    if (effect.type === 'isolation') return new IsolationLink(Quarantine.of(around.presence), client, effect);
    if (effect.type === 'undos') {
      const { key, child } = effect;
      return new VisitingLink(client, effect, async () => ({
        type: 'undos_read',
        key,
        ...undosOf(await around.reader.load(child)),
      }));
    }
    if (effect.type === 'event')
      return new VisitingLink(client, effect, (wanted) => around.mailboxes.visit(state.start.id, wanted));
    return new VisitingLink(client, effect, (wanted) => around.admission.visit(state, wanted));
  }

  #call(effect: CallEffect): void {
    const { key, shownKey, attempt, idempotencyKey, undoes, handler, params, late, timeoutSeconds, stage } = effect;
    const { client } = this;
    const known = this.#calls.get(key);
    if (stage === 'finishing' || stage === 'aborting') {
      if (known?.attempt === attempt && known.abort) return stage === 'aborting' ? known.interrupt!.abort() : undefined;
      this.#calls.set(key, { attempt });
      return client.submit({ type: 'attempt_dropped', key, attempt });
    }
    if (known?.attempt === attempt) return;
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
    const interrupt = stage && new AbortController();
    const call = {
      runId: client.state.start.id,
      key: shownKey,
      attempt,
      idempotencyKey: shortened(idempotencyKey),
      undoes: undoes && shortened(undoes),
      interrupt: interrupt?.signal,
      handler,
      params,
      late,
      timeoutSeconds,
      onCharge,
      secretsRead: this.around.secretsRead(client.state),
    };
    const entry: Attempt = {
      attempt,
      interrupt,
      abort: this.around.handlers.start(call, (result) => {
        entry.abort = finished;
        const news = { type: 'attempt_ended', key, attempt, ...result } as const;
        client.submit(result.error ? { ...news, draw: Math.round(this.around.random() * 999) / 1000 } : news);
      }),
    };
    this.#calls.set(key, entry);
  }
}

/** A key is a seed, a dot and a place. A long place gives way to its hash. */
function shortened(key: string): string {
  const start = key.indexOf('.') + 1;
  return start === 0 || key.length - start <= PLACE_LENGTH_MAX ? key : key.slice(0, start) + digest(key);
}

function finished(): void {}
