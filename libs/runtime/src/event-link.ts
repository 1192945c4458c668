import type { EventEffect } from '#libs/engine';
import type { Host, Link, Surroundings } from './surroundings.js';

/** Keeps a `wait_event` registered with its mailbox, and brings back the mailbox's word. */
export class EventLink implements Link<EventEffect> {
  #visits = 0;
  #stopped = false;

  constructor(
    private readonly around: Surroundings,
    private readonly host: Host,
    private effect: EventEffect,
  ) {
    around.mailboxes.listen(effect, () => this.#visit());
    this.#visit();
  }

  get quiet(): boolean {
    return this.#visits === 0;
  }

  get idle(): boolean {
    return this.quiet;
  }

  update(effect: EventEffect): void {
    const changed = effect.withdraw !== this.effect.withdraw;
    this.effect = effect;
    if (changed) this.#visit();
  }

  stop(ended: boolean): void {
    this.#stopped = true;
    if (ended) this.around.mailboxes.forget(this.effect);
    else this.around.mailboxes.listen(this.effect, waker(this.around, this.host.state.start.id));
  }

  #visit(): void {
    const { effect, host } = this;
    const { key, withdraw } = effect;
    this.#visits += 1;
    this.around.mailboxes.visit(effect).then(
      (event) => {
        this.#visits -= 1;
        if (this.#stopped) return;
        // An answer to what the run no longer wants says nothing: the visit for what it wants now is under way.
        if (withdraw !== this.effect.withdraw) host.nudge();
        else if (event) host.submit({ type: 'event_received', key, data: event.data });
        else host.submit({ type: withdraw ? 'event_withdrawn' : 'event_awaited', key });
      },
      (error) => this.#stopped || host.fail(error),
    );
  }
}

/** Made apart from the link, so that it keeps nothing of the run in memory. */
function waker(around: Surroundings, id: string): () => void {
  return () => around.wake(id);
}
