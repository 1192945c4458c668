import { Injectable } from '@nestjs/common';
import { Refusal } from '#libs/runtime';
import { Settings } from '../settings.js';
import { Metrics } from './metrics.js';

/** How many bodies of the largest size may be on their way in at once. */
const BODIES_MAX = 8;

/** How much of one thing each organisation may hold at a time. */
class Quota {
  total = 0;
  readonly #held = new Map<string, number>();

  constructor(
    private readonly most: number,
    private readonly what: string,
  ) {}

  /** @throws Refusal `too_many` */
  take(organisation: string, amount = 1): void {
    if ((this.#held.get(organisation) ?? 0) + amount > this.most)
      throw Refusal.of('too_many', `An organisation may have ${this.most} ${this.what} at once. Try again shortly.`);
    this.give(organisation, -amount);
  }

  give(organisation: string, amount = 1): void {
    this.#held.set(organisation, (this.#held.get(organisation) ?? 0) - amount);
    this.total -= amount;
  }
}

/** Quotas are counted by organisation, since an admin can make any number of keys. */
@Injectable()
export class Quotas {
  readonly calls: Quota;
  readonly feeds: Quota;
  readonly bodyBytes: Quota;

  constructor(settings: Settings, metrics: Metrics) {
    this.calls = new Quota(settings.callsMax, 'calls in flight');
    this.feeds = new Quota(settings.feedsMax, 'live feeds open');
    this.bodyBytes = new Quota(settings.bodyBytesMax * BODIES_MAX, 'bytes of bodies in flight');
    metrics.report('eddy_calls_in_flight', 'Commands and queries not yet answered.', () => this.calls.total);
    metrics.report('eddy_live_feeds', 'Live feeds that are open.', () => this.feeds.total);
  }
}
