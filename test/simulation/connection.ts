import { StoreError, type Append } from '#libs/event-store';
import type { Server } from './server.js';
import type { World } from './world.js';

/** One server's way to the store, on which anything may be slow, lost or repeated. A dead server hears nothing. */
export class Connection {
  readonly #listeners = new Set<(stream: string) => void>();
  readonly checkpointEvents: number | undefined;
  downUntil = 0;

  constructor(
    private readonly world: World,
    private readonly server: Server,
  ) {
    this.checkpointEvents = world.scenario.checkpointEvents;
  }

  readonly append = async (append: Append) => {
    const { world, server } = this;
    await this.#travel();
    if (this.#isDown() || world.strikes('refusedAppend')) throw new StoreError('The append was refused.', true);
    if (world.strikes('unknownAppend')) {
      // It may land after its sender has given it up, or died.
      world.timeline.after(world.dice.pick(0, world.dice.below(1500)), () => this.#storeUnheard(append));
      throw new StoreError('The append was not answered.', true);
    }
    world.store(server.name, append);
    if (world.strikes('crashAtAppend')) server.kill();
    await this.#travel();
  };

  readonly trim = async (stream: string, upto: number) => {
    await this.#travel();
    if (this.#isDown() || this.world.strikes('refusedAppend')) throw new StoreError('The trim was refused.', true);
    this.world.trim(stream, upto);
    await this.#travel();
  };

  readonly read = (stream: string, after?: number) => this.#fetch(() => this.world.read(stream, after));

  readonly readAll = ({ after = '0' } = {}) =>
    this.#fetch(() =>
      this.world.appends
        .slice(Number(after))
        .map((stored, index) => ({ ...stored, position: String(Number(after) + index + 1) }))
        .filter(({ isTrimmed }) => !isTrimmed),
    );

  readonly watch = (listener: (stream: string) => void) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  notify(stream: string) {
    const { world } = this;
    if (world.strikes('lostNotice')) return;
    do {
      world.timeline.after(world.latency(), () => {
        if (!this.server.dead) for (const listener of this.#listeners) listener(stream);
      });
    } while (world.strikes('repeat'));
  }

  async *#fetch<Batch>(look: () => Batch[]) {
    await this.#travel();
    const batches = look();
    const failsAt = this.#isDown() || this.world.strikes('failedRead') ? this.world.dice.below(batches.length) : -1;
    await this.#travel();
    yield* failsAt < 0 ? batches : batches.slice(0, failsAt);
    if (failsAt >= 0) throw new StoreError('The read failed.', true);
  }

  #storeUnheard(append: Append) {
    try {
      this.world.store(this.server.name, append);
    } catch {
      // A conflict that nobody is left to hear of.
    }
  }

  #isDown() {
    return this.world.faulty && this.world.timeline.now < this.downUntil;
  }

  async #travel() {
    await this.world.timeline.sleep(this.world.latency());
    if (this.server.dead) await new Promise(() => {});
  }
}
