import type { Offer, Order, StepNews } from './orders.js';
import { PassingMap } from './passing-map.js';
import type { Roster } from './roster.js';

/** An attempt that has been offered to the workers. */
export interface OfferedStep {
  hear(news: StepNews): void;
  /** Gives again the orders that followed the offer, since the broker has changed. */
  repeatOrders(): void;
}

/** Stands for one organisation's workers in a process that owns runs. It outlasts any one broker. */
export class Workers {
  readonly #steps = new PassingMap<{ offer: Offer; step: OfferedStep }>();
  #send: ((order: Order) => void) | undefined;

  constructor(
    readonly roster: Roster,
    /** Whether a step goes on when this process has ended. It does not on a child process. */
    readonly outliveProcess: boolean,
    /** It is called when there is a step and no broker. */
    private readonly needBroker: () => void = () => {},
  ) {}

  get hasSteps(): boolean {
    return this.#steps.size > 0;
  }

  /** Sends orders to this broker from now on. */
  attach(send: (order: Order) => void): void {
    this.#send = send;
    for (const { offer, step } of this.#steps.values()) {
      send(offer);
      step.repeatOrders();
    }
  }

  /** Says that the broker has gone. It may have given any step to a worker. */
  detach(): void {
    if (!this.#send) return;
    this.#send = undefined;
    for (const { offer, step } of this.#steps.values()) {
      offer.sought = true;
      step.hear({ type: 'away', id: offer.id });
    }
  }

  offer(offer: Offer, step: OfferedStep): void {
    this.#steps.set(offer.id, { offer, step });
    if (this.#send) this.#send(offer);
    else this.needBroker();
  }

  order(order: Exclude<Order, Offer>, step: OfferedStep): void {
    const entry = this.#steps.get(order.id);
    if (entry?.step !== step) return;
    if (order.type === 'cancel' || order.type === 'leave') this.#steps.delete(order.id);
    this.#send?.(order);
  }

  readonly hear = (news: StepNews): void => {
    const entry = this.#steps.get(news.id);
    if (news.type === 'lost' || news.type === 'returned') this.#steps.delete(news.id);
    entry?.step.hear(news);
  };
}
