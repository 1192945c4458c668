import type { IsolationEffect } from '#libs/engine';
import type { Quarantine, Suspect } from './quarantine.js';
import type { Client, Link } from '../hosting/surroundings.js';

/** Holds a suspect's place in the quarantine, from its wait until its attempt has ended. */
export class IsolationLink implements Link<IsolationEffect> {
  readonly #suspect: Suspect;
  /** A run that calls no handlers here takes no place. */
  quiet: boolean;

  constructor(
    private readonly quarantine: Quarantine,
    client: Client,
    { key, crashes, since }: IsolationEffect,
  ) {
    const admit = (alone: boolean): void => {
      this.quiet = true;
      client.submit({ type: 'isolation_granted', key, alone });
    };
    this.#suspect = { crashes, since, admit };
    this.quiet = client.passive;
    if (!client.passive) quarantine.enter(this.#suspect);
  }

  get idle(): boolean {
    return this.quiet;
  }

  update(): void {}

  stop(): undefined {
    this.quarantine.leave(this.#suspect);
  }
}
