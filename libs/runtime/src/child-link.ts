import { waitingOf, type ChildEffect, type Command, type RunState } from '#libs/engine';
import type { HostedRun } from './hosted-run.js';
import type { Client, Link, Surroundings } from './surroundings.js';

/** Keeps a subflow's child running, and tells the parent what it waits for and how it ends. */
export class ChildLink implements Link<ChildEffect> {
  #child: HostedRun | undefined;
  #unlisten: (() => void) | undefined;
  #stopped = false;
  #commanding = false;
  #idle: boolean;
  #waiting: Set<string>;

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

  get idle(): boolean {
    return this.#child !== undefined && this.#child.isIdle && this.#child.watchers === 1;
  }

  update(effect: ChildEffect): void {
    this.effect = effect;
    const child = this.#child;
    if (!child?.isStored || this.#commanding || child.state.ending) return;
    const command = commandFor(effect, child.state);
    if (!command) return;
    this.#commanding = true;
    child.command(command).then(
      () => {
        this.#commanding = false;
        if (!this.#stopped && this.#child) this.#report(this.#child);
      },
      (error) => this.#fail(error),
    );
  }

  stop(): void {
    this.#stopped = true;
    this.#unlisten?.();
    // A child is never left running without the parent that must hear of it.
    if (this.#child) this.around.release(this.#child);
  }

  #attach(): void {
    this.#unlisten?.();
    this.#child = undefined;
    this.around
      .child(this.client.state, this.effect, this.client.passive)
      .then((child) => {
        if (this.#stopped) return this.around.release(child);
        this.#child = child;
        this.#unlisten = child.listen(() => this.#report(child));
        this.#report(child);
      })
      .catch((error) => this.#fail(error));
  }

  #fail(error: unknown): void {
    if (!this.#stopped) this.client.fail(error);
  }

  #report(child: HostedRun): void {
    if (child.error) return this.#fail(child.error);
    if (!child.isStored) return;
    const { key } = this.effect;
    const { ending, credits, isWaiting: idle } = child.state;
    if (ending) return this.client.submit({ type: 'child_ended', key, ending, credits });
    if (child.gone) return this.#attach();
    this.update(this.effect);

    const waiting = waitingOf(child.state);
    const keys = new Set(waiting.map((entry) => entry.key));
    const added = waiting.filter((entry) => !this.#waiting.has(entry.key));
    const removed = [...this.#waiting].filter((old) => !keys.has(old));
    if (idle === this.#idle && added.length + removed.length === 0) return this.client.nudge();
    this.#idle = idle;
    this.#waiting = keys;
    this.client.submit({ type: 'child_reported', key, idle, added, removed, credits });
  }
}

/** What the child must be told for it to be as its parent wants. */
function commandFor({ cancel, pause }: ChildEffect, { phase, isLive, pause: paused }: RunState): Command | undefined {
  if (cancel) return isLive || phase === 'queued' || phase === 'draining' ? { type: 'cancel_requested' } : undefined;
  if (pause) return phase === 'running' ? { type: 'pause_requested', by_parent: true } : undefined;
  return paused?.by_parent ? { type: 'resume_requested' } : undefined;
}
