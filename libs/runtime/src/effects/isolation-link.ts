import type { IsolationEffect } from '#libs/engine';
import type { Link, OwnedRun } from './link.js';
import type { Quarantine, Suspect } from './quarantine.js';

/** Holds a suspect's place in the quarantine, from its wait until its attempt has ended. */
export class IsolationLink implements Link<IsolationEffect> {
  readonly #suspect: Suspect;
  /** A run that calls no handlers here takes no place. */
  isQuiet: boolean;

  constructor(
    private readonly quarantine: Quarantine,
    run: OwnedRun,
    { key, interruptions, crashes, since }: IsolationEffect,
  ) {
    const admit = (alone: boolean): void => {
      this.isQuiet = true;
      run.submit({ type: 'isolation_granted', key, alone });
    };
    this.#suspect = { interruptions, crashes, since, admit };
    this.isQuiet = run.passive;
    if (!run.passive) quarantine.enter(this.#suspect);
  }

  get isIdle(): boolean {
    return this.isQuiet;
  }

  update(): void {}

  stop(): undefined {
    this.quarantine.leave(this.#suspect);
  }
}
