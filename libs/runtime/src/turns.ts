/** Lets all who ask in one turn of the event loop go on together at its end, and so share what they do next. */
export class Turns {
  #next: Promise<void> | undefined;

  next(): Promise<void> {
    return (this.#next ??= new Promise((resolve) =>
      setImmediate(() => {
        this.#next = undefined;
        resolve();
      }),
    ));
  }
}
