import {
  secretsReadOf,
  waitingAt,
  waitingOf,
  type ChildEffect,
  type Command,
  type RunState,
  type WaitingEntry,
} from '#libs/engine';
import type { StoreError } from '#libs/event-store';
import type { HostedRun } from '../hosting/hosted-run.js';
import { Refusal } from '../refusal.js';
import { isTransient, retryTransient } from '../streams/streams.js';
import type { Client, Link, Surroundings } from '../hosting/surroundings.js';

/** Keeps a subflow's child running, and tells the parent what it waits for and how it ends. */
export class ChildLink implements Link<ChildEffect> {
  #child: HostedRun | undefined;
  #unlisten: (() => void) | undefined;
  #stopped = false;
  #commanding = false;
  #idle: boolean;
  /** The keys that the parent has been told of. */
  readonly #waiting: Set<string>;
  readonly #waitingChanges = new Set<string>();

  constructor(
    private readonly around: Surroundings,
    private readonly client: Client,
    private effect: ChildEffect,
  ) {
    this.#idle = effect.idle;
    this.#waiting = new Set(effect.waiting.keys());
    this.#attach();
  }

  get quiet(): boolean {
    return this.#child !== undefined && this.#child.atRest && !this.#commanding;
  }

  /** A child that another process owns could end at any time, with nobody to wake its parent. */
  get idle(): boolean {
    return this.#child?.isOwned === true && this.#child.isIdle && this.#child.watchers === 1 && !this.#commanding;
  }

  update(effect: ChildEffect): void {
    this.effect = effect;
    if (this.#commanding || !this.#command) return;
    this.#commanding = true;
    const send = async (): Promise<unknown> => {
      const command = this.#command;
      return command && this.#child!.command(command);
    };
    retryTransient(send, this.#keepTrying).then(
      () => {
        this.#commanding = false;
        if (!this.#stopped && this.#child) this.#report(this.#child);
      },
      (error) => this.#fail(error),
    );
  }

  stop(): Promise<boolean> | undefined {
    this.#stopped = true;
    this.#unlisten?.();
    // A child is never left running without the parent that must hear of it.
    return this.#child && this.around.release(this.#child);
  }

  get #command(): Command | undefined {
    const child = this.#child;
    return child?.isStored && !child.gone && !child.state.ending ? commandFor(this.effect, child.state) : undefined;
  }

  #attach(): void {
    this.#unlisten?.();
    this.#child = undefined;
    const { around, client } = this;
    retryTransient(
      async () => (this.#stopped ? undefined : around.child(client.state, this.effect, client.passive)),
      this.#keepTrying,
    )
      .then((child) => {
        if (!child) return;
        if (this.#stopped) {
          void around.release(child);
          return;
        }
        this.#child = child;
        this.#unlisten = child.listen(() => this.#report(child));
        this.#report(child);
      })
      .catch((error) => this.#fail(error));
  }

  readonly #keepTrying = (error: StoreError): boolean => !this.#stopped && this.client.keepTrying(error);

  #fail(error: unknown): void {
    if (this.#stopped) return;
    if (!(error instanceof Refusal && error.code === 'invalid_input')) return this.client.fail(error);
    // No child can be made from these inputs, however often the parent is carried on.
    const ending = { status: 'refused', error: { code: error.code, message: error.message } } as const;
    this.client.submit({ type: 'child_ended', key: this.effect.key, ending, credits: 0 });
  }

  #report(child: HostedRun): void {
    const { error } = child;
    if (isTransient(error)) {
      if (child.gone) this.#attach();
      else this.client.keepTrying(error);
      return;
    }
    if (error) return this.#fail(error);
    if (!child.isStored) return;
    const { key } = this.effect;
    const { ending, credits, isWaiting: idle } = child.state;
    if (ending)
      return this.client.submit({
        type: 'child_ended',
        key,
        ending,
        credits,
        ...leftBy(child.state),
        secrets: secretsReadOf(child.state),
      });
    if (child.gone) return this.#attach();
    this.update(this.effect);

    const { added, removed } = this.#takeChanges(child.state);
    if (idle === this.#idle && added.length + removed.length === 0) return this.client.nudge();
    this.#idle = idle;
    this.client.submit({ type: 'child_reported', key, idle, added, removed, credits });
  }

  /** Only a state that it has not seen before is compared in full, since a child may wait for thousands of answers. */
  #takeChanges(state: RunState): { added: WaitingEntry[]; removed: string[] } {
    const changes = this.#waitingChanges;
    if (state.waitingChanges !== changes) {
      state.waitingChanges = changes;
      for (const key of [...this.#waiting, ...waitingOf(state).map(({ key }) => key)]) changes.add(key);
    }
    const added: WaitingEntry[] = [];
    const removed: string[] = [];
    for (const key of changes) {
      const entry = waitingAt(state, key);
      if (entry && !this.#waiting.has(key)) added.push(entry);
      if (entry) this.#waiting.add(key);
      else if (this.#waiting.delete(key)) removed.push(key);
    }
    changes.clear();
    return { added, removed };
  }
}

function leftBy({ uncompensated, compensated }: RunState): { uncompensated?: string[]; compensated?: true } {
  return { ...(uncompensated.length > 0 && { uncompensated }), ...(compensated && { compensated }) };
}

/** What the child must be told for it to be as its parent wants. */
function commandFor({ cancel, pause }: ChildEffect, child: RunState): Command | undefined {
  const { phase, pause: paused, aborted } = child;
  if (phase === 'settling') return undefined;
  // A child that is stopping already may still have signals to fire.
  if (cancel) return phase !== 'unwinding' || !(aborted || cancel.gently) ? cancel : undefined;
  if (pause) return phase === 'running' ? { type: 'pause_requested', by_parent: true } : undefined;
  return paused?.by_parent ? { type: 'resume_requested' } : undefined;
}
