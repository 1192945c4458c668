import { Injectable } from '@nestjs/common';
import { timeOf } from '#libs/engine';
import { organisationStore, Refusal, SharedStream, type Streams } from '#libs/runtime';
import type { Caller } from '../bus/caller.js';
import { Infrastructure } from './infrastructure.js';
import { Log } from './log.js';

type Action = { at: number; by: string; key_id: string | null; action: string; subject: string | null };

type TrailEvent =
  | ({ type: 'action_begun' } & Action)
  /** `of` is the revision at which the action began. */
  | ({ type: 'action_done'; of: number; result: string | null } & Action)
  | { type: 'action_refused'; of: number };

export type AuditEntry = Omit<Action, 'at'> & { at: string; result: string | null; certain: boolean };

/** One organisation's actions. The fold holds only those that have begun and have no outcome. */
class Trail extends SharedStream<TrailEvent> {
  readonly #open = new Set<number>();

  constructor(store: Streams) {
    super(store, 'audit');
  }

  /** Gives up to `limit` entries at or before a revision, newest first, and the revision to go on from. */
  async page(limit: number, upto = Infinity): Promise<{ items: AuditEntry[]; next: number }> {
    await this.sync();
    const items: AuditEntry[] = [];
    let next = Math.min(upto, this.revision);
    while (next > 0 && items.length < limit) {
      for (const event of (await this.#between(Math.max(0, next - 2 * limit), next)).reverse()) {
        if (event.type === 'action_done' || (event.type === 'action_begun' && this.#open.has(next)))
          items.push(entryOf(event));
        next -= 1;
        if (items.length === limit) break;
      }
    }
    return { items, next };
  }

  protected apply(event: TrailEvent): void {
    if (event.type === 'action_begun') this.#open.add(this.revision);
    else this.#open.delete(event.of);
  }

  async #between(after: number, upto: number): Promise<TrailEvent[]> {
    const found: TrailEvent[] = [];
    for await (const { events } of this.store.read<TrailEvent>(this.name, after))
      if (found.push(...events) >= upto - after) break;
    return found.slice(0, upto - after);
  }
}

/** Records who did what. The record is stored before the action, so that no crash leaves an action unrecorded. */
@Injectable()
export class AuditTrail {
  readonly #trails = new Map<string, Trail>();

  constructor(
    private readonly infrastructure: Infrastructure,
    private readonly log: Log,
  ) {}

  async record<Result>(
    { organisation, name, keyId }: Caller,
    what: Pick<Action, 'action' | 'subject'>,
    act: () => Promise<Result>,
    describe: (result: Result) => string | null,
  ): Promise<Result> {
    const trail = this.#trailOf(organisation);
    const action = { at: Date.now(), by: name, key_id: keyId ?? null, ...what };
    const of = await trail.append({ type: 'action_begun', ...action });
    const end = (event: TrailEvent): Promise<unknown> =>
      trail.append(event).catch((err: unknown) => this.log.warn({ err }, "An action's outcome cannot be recorded."));
    try {
      const result = await act();
      await end({ type: 'action_done', of, result: describe(result), ...action });
      return result;
    } catch (error) {
      if (error instanceof Refusal) await end({ type: 'action_refused', of });
      throw error;
    }
  }

  page(organisation: string, limit: number, upto?: number): ReturnType<Trail['page']> {
    return this.#trailOf(organisation).page(limit, upto);
  }

  #trailOf(organisation: string): Trail {
    const trail =
      this.#trails.get(organisation) ?? new Trail(organisationStore(this.infrastructure.store, organisation));
    this.#trails.set(organisation, trail);
    return trail;
  }
}

function entryOf(event: Extract<TrailEvent, Action>): AuditEntry {
  const { at, by, key_id, action, subject } = event;
  const certain = event.type === 'action_done';
  return { at: timeOf(at), by, key_id, action, subject, result: certain ? event.result : null, certain };
}
