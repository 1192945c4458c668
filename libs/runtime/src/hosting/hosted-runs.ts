import { HostedRun } from './hosted-run.js';
import { Refusal } from '../refusal.js';
import type { Surroundings } from './surroundings.js';

/** The runs in memory. Idle ones leave it, least recently used first. */
export class HostedRuns {
  /**
   * A slot is emptied when its run leaves. A map's outgrown tables keep their entries until a full collection, which would
   * carry every short run into the old heap.
   */
  readonly #slots = new Map<string, { run: HostedRun | undefined }>();
  /** In order of last change. */
  readonly #idle = new Set<HostedRun>();
  readonly #leaving = new Map<string, Promise<boolean>>();
  #sweeping = false;

  constructor(
    private readonly around: Surroundings,
    private readonly idleMax: number,
    private readonly onSleep: (id: string) => void,
  ) {}

  get(id: string): HostedRun | undefined {
    return this.#slots.get(id)?.run;
  }

  /** The run with this id, which `begin` sets going if it is not in memory yet. */
  async open(id: string, passive: boolean, begin: (run: HostedRun) => void): Promise<HostedRun> {
    for (;;) {
      if (this.around.closed) throw Refusal.of('usage', 'The engine was closed.');
      const present = this.get(id);
      if (present?.passive && !passive) void this.release(present);
      else if (present) return present;
      const leaving = this.#leaving.get(id);
      if (!leaving) break;
      await leaving;
    }
    const run = new HostedRun(this.around, id, passive);
    this.#slots.set(id, { run });
    begin(run);
    return run;
  }

  changed(run: HostedRun): void {
    if (this.get(run.id) !== run) return;
    if (this.#idle.size > 0) this.#idle.delete(run);
    if (run.gone || (run.isStored && run.state.ending)) return this.#remove(run);
    if (run.watchers > 0 || !run.isIdle) return;
    this.#idle.add(run);
    // Later, so that whoever has just opened a run gets to watch it first.
    if (run.passive || run.isFollowing) setImmediate(() => this.#evict(run));
    else if (this.#idle.size > this.idleMax && !this.#sweeping) {
      this.#sweeping = true;
      setImmediate(() => this.#evictOldest());
    }
  }

  get size(): number {
    return this.#slots.size;
  }

  /** Aborts and releases the runs that `which` picks. */
  async releaseAll(which: (run: HostedRun) => boolean = () => true): Promise<void> {
    for (const { run } of [...this.#slots.values()]) if (run && which(run)) void this.release(run);
    await Promise.all(this.#leaving.values());
  }

  #remove({ id }: HostedRun): void {
    this.#slots.get(id)!.run = undefined;
    this.#slots.delete(id);
  }

  #evictOldest(): void {
    this.#sweeping = false;
    for (const oldest of this.#idle) {
      if (this.#idle.size <= this.idleMax) break;
      this.#evict(oldest);
    }
  }

  /** One that has woken in the meantime will be back when it next changes. */
  #evict(run: HostedRun): void {
    this.#idle.delete(run);
    if (run.watchers > 0 || !run.isIdle) return;
    if (run.isOwned && !run.passive) this.onSleep(run.id);
    void this.release(run);
  }

  async release(run: HostedRun): Promise<boolean> {
    if (this.get(run.id) !== run) return false;
    this.#remove(run);
    this.#idle.delete(run);
    const leaving = run.release().finally(() => this.#leaving.delete(run.id));
    this.#leaving.set(run.id, leaving);
    return leaving;
  }
}
