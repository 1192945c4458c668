import { INTERRUPTIONS_TO_SUSPECT } from '#libs/engine';
import { PassingMap } from './passing-map.js';
import type { LineWriter, ServerMessage } from './protocol.js';
import type { Step } from './step.js';

/** A worker runs at most this many suspects at once, so the next loss narrows them down, and they still get on. */
const SUSPECTS_MAX = 8;

export type HeldStep = Step<Session>;

/** A worker's present connection. */
export interface Line {
  readonly writer: LineWriter<ServerMessage>;
  close(): void;
}

export interface WorkerView {
  id: string;
  name: string;
  handlers: string[];
  state: 'ready' | 'busy' | 'stopping' | 'away';
  concurrency: number | null;
  running: number;
}

/** One worker, from its first `hello` until it stops or is lost, over any number of connections. */
export class Session {
  line: Line | undefined;
  concurrency = 0;
  isDraining = false;
  isBusy = false;
  isEnding = false;
  /** Whether the worker has told this broker which steps it holds. */
  isKnown = false;
  /** Nothing has come from the worker for so many of the broker's ticks. Ticks stop while the server is held up. */
  silentTicks = 0;
  ticksAway = 0;
  readonly steps = new PassingMap<HeldStep>();
  readonly #names: ReadonlySet<string>;
  readonly #suspects = new Set<HeldStep>();
  #running = 0;

  constructor(
    readonly id: string,
    readonly name: string,
    handlers: readonly string[],
  ) {
    this.#names = new Set(handlers);
  }

  get view(): WorkerView {
    const { id, name, line, concurrency, isDraining, isBusy } = this;
    const state = !line ? 'away' : isDraining ? 'stopping' : isBusy ? 'busy' : 'ready';
    return { id, name, handlers: [...this.#names], state, concurrency: concurrency || null, running: this.#running };
  }

  has(handler: string): boolean {
    return this.#names.has(handler);
  }

  /** Gives the share of the worker's places that is free for a new step. */
  get room(): number {
    if (!this.line || this.isBusy || this.isDraining || this.isEnding) return 0;
    // A step that has been the only suspect at a loss gets no new company, so that another loss is surely its doing.
    if (this.#suspects.size > 0) for (const { offer } of this.#suspects) if (offer!.lossesAlone > 0) return 0;
    return Math.max(1 - this.#running / this.concurrency, 0);
  }

  /** A suspect that has been at one more loss shares its worker with no other. */
  takesSuspect(step: HeldStep): boolean {
    if (this.#suspects.size === 0) return true;
    const isMild = ({ offer }: HeldStep): boolean => offer!.losses === INTERRUPTIONS_TO_SUSPECT;
    return this.#suspects.size < SUSPECTS_MAX && isMild(step) && [...this.#suspects].every(isMild);
  }

  isOnlySuspect(step: HeldStep): boolean {
    return this.#suspects.size === 1 && this.#suspects.has(step);
  }

  hold(step: HeldStep): void {
    if (step.holder !== this && !step.isFinished) this.#running += 1;
    this.steps.set(step.id, step);
    step.holder = this;
    if (step.isSuspect && !step.isFinished) this.#suspects.add(step);
  }

  finish(step: HeldStep): void {
    if (step.isFinished) return;
    step.isFinished = true;
    this.#running -= 1;
    this.#suspects.delete(step);
  }

  drop(step: HeldStep): void {
    this.finish(step);
    this.steps.delete(step.id);
    step.holder = undefined;
  }
}
