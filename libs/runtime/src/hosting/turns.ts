/** A run with a quick handler asks for every other turn, since its commit takes one. */
const LULL_TURNS = 2;

/** Lets all who ask in one turn of the event loop go on together at its end, and so share what they do next. */
export class Turns {
  #next: Promise<void> | undefined;
  #sinceAsked = Infinity;

  next(): Promise<void> {
    this.#sinceAsked = 0;
    return this.#turn();
  }

  /** A caller whose last turn was long sits out up to so many turns, for as long as others keep asking for them. */
  async giveWay(most: number): Promise<void> {
    do await this.#turn();
    while (most-- > 0 && this.#sinceAsked <= LULL_TURNS);
  }

  #turn(): Promise<void> {
    return (this.#next ??= new Promise((resolve) =>
      setImmediate(() => {
        this.#next = undefined;
        this.#sinceAsked += 1;
        resolve();
      }),
    ));
  }
}
