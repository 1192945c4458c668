import type { Flow } from '#libs/client';
import { Signal } from '../../shell/signal.js';

/** The base is the version that the text began from. It is undefined until the first commit. */
export interface Edition {
  text: string;
  base: Flow | undefined;
}

const STEPS_MAX = 200;
const PAUSE_MS = 1000;

/** Holds a text with undo and redo. Undoing a merge brings the older base back too, so that the conflict is met again. */
export class TextHistory extends Signal<Edition> {
  private past: Edition[] = [];
  private future: Edition[] = [];
  private typing?: { place: string; at: number };

  get canUndo(): boolean {
    return this.past.length > 0;
  }

  get canRedo(): boolean {
    return this.future.length > 0;
  }

  /** Changes at one `place` with no pause between them are undone together. */
  record(text: string, place?: string): void {
    if (text !== this.get().text) this.push({ ...this.get(), text }, place);
  }

  rebase(base: Flow | undefined, text: string): void {
    this.push({ text, base });
  }

  /** Moves every text that began from `base` on to the version that was committed from it. No text changes. */
  committed(base: Flow | undefined, version: Flow): void {
    const moved = (edition: Edition): Edition => (edition.base === base ? { ...edition, base: version } : edition);
    [this.past, this.future] = [this.past.map(moved), this.future.map(moved)];
    this.typing = undefined;
    this.set(moved(this.get()));
  }

  readonly undo = (): void => this.travel(this.past, this.future);

  readonly redo = (): void => this.travel(this.future, this.past);

  private push(edition: Edition, place?: string): void {
    const at = Date.now();
    const goesOn = place !== undefined && place === this.typing?.place && at - this.typing.at < PAUSE_MS;
    if (!goesOn && this.past.push(this.get()) > STEPS_MAX) this.past.shift();
    this.typing = place === undefined ? undefined : { place, at };
    this.future.length = 0;
    this.set(edition);
  }

  private travel(from: Edition[], to: Edition[]): void {
    if (from.length === 0) return;
    to.push(this.get());
    this.typing = undefined;
    this.set(from.pop()!);
  }
}
