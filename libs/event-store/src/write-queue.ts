export interface Writer<Item> {
  /** Removes what it writes from the front of `items`, and must not reject. What it leaves goes into the next write. */
  write(items: Item[]): Promise<void> | void;
  /** Awaited before each write, so that more items can share it. Without this, a write begins at once. */
  gather?(): Promise<unknown>;
  /** Called after each write, when `isBusy` already says whether another follows. */
  written?(): void;
}

/** Keeps one write in flight at a time. The items that come during a write share the next one. */
export class WriteQueue<Item> {
  readonly #items: Item[] = [];
  #isBusy = false;
  #writing: Promise<void> | undefined;

  constructor(private readonly writer: Writer<Item>) {}

  /** Whether a write is scheduled or under way. */
  get isBusy(): boolean {
    return this.#isBusy;
  }

  push(item: Item): void {
    this.#items.push(item);
    this.request();
  }

  /** Makes sure that a write is scheduled or under way, even with no items. */
  request(): void {
    if (!this.#isBusy) this.#begin(this.writer.gather?.());
  }

  /** Adds these items, and does not wait for more unless a write is in flight. */
  writeNow(items: readonly Item[]): void {
    for (const item of items) this.#items.push(item);
    if (!this.#isBusy) this.#begin(undefined);
  }

  /** Resolves once no item is left and no write is in flight. */
  async drained(): Promise<void> {
    while (this.#isBusy) await this.#writing;
  }

  #begin(gathering: Promise<unknown> | undefined): void {
    this.#isBusy = true;
    this.#writing = this.#write(gathering);
  }

  async #write(gathering: Promise<unknown> | undefined): Promise<void> {
    if (gathering) await gathering;
    await this.writer.write(this.#items);
    this.#isBusy = false;
    if (this.#items.length > 0) this.request();
    this.writer.written?.();
  }
}
