import { waitingOf, type ChildEffect } from '#libs/engine';
import type { HostedRun } from './hosted-run.js';
import type { Host, Link, Surroundings } from './surroundings.js';

/** Keeps a subflow's child running, and tells the parent what it waits for and how it ends. */
export class ChildLink implements Link<ChildEffect> {
  #child: HostedRun | undefined;
  #unlisten: (() => void) | undefined;
  #stopped = false;
  #cancelled = false;
  #idle: boolean;
  #waiting: Set<string>;

  constructor(
    private readonly around: Surroundings,
    private readonly host: Host,
    private effect: ChildEffect,
  ) {
    this.#idle = effect.idle;
    this.#waiting = new Set(effect.waiting.keys());
    this.#attach();
  }

  get quiet(): boolean {
    return this.#child?.atRest ?? false;
  }

  get idle(): boolean {
    return this.#child !== undefined && this.#child.isIdle && this.#child.watchers === 1;
  }

  update(effect: ChildEffect): void {
    this.effect = effect;
    if (!effect.cancel || this.#cancelled || !this.#child) return;
    this.#cancelled = true;
    this.#child.command({ type: 'cancel_requested' }).catch((error) => this.#fail(error));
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
    this.#cancelled = false;
    this.around
      .child(this.host.state, this.effect, this.host.passive)
      .then((child) => {
        if (this.#stopped) return this.around.release(child);
        this.#child = child;
        this.#unlisten = child.listen(() => this.#report(child));
        this.update(this.effect);
        this.#report(child);
      })
      .catch((error) => this.#fail(error));
  }

  #fail(error: unknown): void {
    if (!this.#stopped) this.host.fail(error);
  }

  #report(child: HostedRun): void {
    if (child.error) return this.#fail(child.error);
    if (!child.isStored) return;
    const { key } = this.effect;
    const { ending, credits, isWaiting: idle } = child.state;
    if (ending) return this.host.submit({ type: 'child_ended', key, ending, credits });
    if (child.gone) return this.#attach();

    const waiting = waitingOf(child.state);
    const keys = new Set(waiting.map((entry) => entry.key));
    const added = waiting.filter((entry) => !this.#waiting.has(entry.key));
    const removed = [...this.#waiting].filter((old) => !keys.has(old));
    if (idle === this.#idle && added.length + removed.length === 0) return this.host.nudge();
    this.#idle = idle;
    this.#waiting = keys;
    this.host.submit({ type: 'child_reported', key, idle, added, removed, credits });
  }
}
