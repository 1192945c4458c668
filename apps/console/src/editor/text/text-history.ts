import { Signal } from '../../shell/signal.js';

const STEPS_MAX = 200;
const PAUSE_MS = 1000;

/** Holds a text with undo and redo. */
export class TextHistory extends Signal<string> {
  private readonly past: string[] = [];
  private readonly future: string[] = [];
  private typing?: { place: string; at: number };

  get canUndo(): boolean {
    return this.past.length > 0;
  }

  get canRedo(): boolean {
    return this.future.length > 0;
  }

  /** Changes at one `place` with no pause between them are undone together. */
  record(text: string, place?: string): void {
    if (text === this.get()) return;
    const at = Date.now();
    const goesOn = place !== undefined && place === this.typing?.place && at - this.typing.at < PAUSE_MS;
    if (!goesOn && this.past.push(this.get()) > STEPS_MAX) this.past.shift();
    this.typing = place === undefined ? undefined : { place, at };
    this.future.length = 0;
    this.set(text);
  }

  readonly undo = (): void => this.travel(this.past, this.future);

  readonly redo = (): void => this.travel(this.future, this.past);

  private travel(from: string[], to: string[]): void {
    if (from.length === 0) return;
    to.push(this.get());
    this.typing = undefined;
    this.set(from.pop()!);
  }
}
