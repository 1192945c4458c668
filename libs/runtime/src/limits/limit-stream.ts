import { CheckpointedStream, type Forgotten } from '../coordination/checkpointed-stream.js';
import type { Streams } from '../streams/organisation-store.js';
import { afterAsking, afterLeaving, type Asked, type Left, type Shares } from './shares.js';

export const LIMIT_STREAM = 'throttle';

/** A process that has died under a key which nobody has used since is forgotten after this long. */
const ABANDONED_MS = 60_000;

type LimitEvent = Asked | Left | (Forgotten & { at: number; gone: string[] });

export interface LimitStreamOptions {
  now(): number;
  isGone(owner: string): boolean;
  onChange?(key: string): void;
}

/** Holds an organisation's limits: which process may start what under each key. Only changes of shares are stored. */
export class LimitStream extends CheckpointedStream<LimitEvent, { keys: Shares[] }> {
  readonly keys = new Map<string, Shares>();

  constructor(
    store: Streams,
    private readonly options: LimitStreamOptions,
  ) {
    super(store, LIMIT_STREAM);
  }

  protected override apply(event: LimitEvent): void {
    if (event.type === 'limit_asked') return this.#set(afterAsking(this.keys.get(event.limit.key), event));
    if (event.type === 'limit_left') return this.#leave(event);
    const gone = new Set(event.gone);
    for (const [key, { holders, paced_until, held_until }] of this.keys) {
      for (const { owner, at } of holders)
        if (gone.has(owner) && at < event.at - ABANDONED_MS) this.#leave({ type: 'limit_left', key, owner });
      if (this.keys.get(key)!.holders.length === 0 && Math.max(paced_until, held_until) <= event.at)
        this.keys.delete(key);
    }
  }

  protected override save(): { keys: Shares[] } {
    return { keys: [...this.keys.values()] };
  }

  protected override restore({ keys }: { keys: Shares[] }): void {
    for (const key of this.keys.keys()) this.options.onChange?.(key);
    this.keys.clear();
    for (const shares of keys) this.#set(shares);
  }

  protected override async forgetFinished(): Promise<void> {
    if (this.keys.size === 0) return;
    await this.write([{ type: 'finished_forgotten', at: this.options.now(), gone: [...this.goneOwners()] }]);
  }

  goneOwners(): Set<string> {
    const owners = new Set([...this.keys.values()].flatMap(({ holders }) => holders.map(({ owner }) => owner)));
    return new Set([...owners].filter((owner) => this.options.isGone(owner)));
  }

  #leave(event: Left): void {
    const shares = this.keys.get(event.key);
    if (shares) this.#set(afterLeaving(shares, event));
  }

  #set(shares: Shares): void {
    this.keys.set(shares.limit.key, shares);
    this.options.onChange?.(shares.limit.key);
  }
}
