import type { Redo, UndoCall } from '../events.js';
import { lanesRound, type Frame, type Lane } from '../state/tree.js';
import { Fork } from '../state/execution-kinds.js';
import type { RunState } from '../state/run-state.js';
import { isAnswer, mayHoldAnswers, splitKey, type Past } from './past.js';

/** Follows the compensations of one run, and marks what a retry must therefore not reuse. */
export class UndoTracker {
  /** The steps and subflows that may be undone, by key. */
  readonly #undoable = new Map<string, Past>();
  /** The answers, and the subflows that may hold some. `ended` is on the scale of a past's `order`. */
  readonly #answers: { past: Past; lane: Lane; ended: number }[] = [];
  /** When the latest step that was compensated within each frame had started. */
  readonly #latest = new WeakMap<Frame, number>();

  constructor(private readonly state: RunState) {}

  ended(past: Past, lane: Lane, ended: number): void {
    const { node } = past;
    if (node.type === 'subflow' || (node.type === 'step' && node.compensate)) this.#undoable.set(past.key, past);
    if (isAnswer(past) || mayHoldAnswers(past)) this.#answers.push({ past, lane, ended });
  }

  /** A frame has undone the step with this key, or may have, if it gives the compensation as `unsure`. */
  undid(frame: Frame, key: string, unsure?: UndoCall): void {
    const [own, below] = splitKey(key);
    const past = this.#undoable.get(own);
    if (!past) return;
    if (below === undefined) Object.assign(past, { status: 'void', undoFirst: unsure });
    else if (unsure) (undoneOf(past).unsure ??= {})[below] = unsure;
    else undoneOf(past).steps.push(below);
    this.compensated(frame, past.order);
  }

  /** A step within a frame was compensated, which had started at `order`. */
  compensated(frame: Frame, order: number): void {
    for (const at of this.#outwardsFrom(frame)) this.#latest.set(at, Math.max(this.#latest.get(at) ?? -1, order));
  }

  /** Follows the run's last event. `above` is what its parents went on to undo. */
  finish(above: Redo['undone']): void {
    const { root, isUndone } = this.state;
    for (const key of above?.steps ?? []) this.undid(root, key);
    for (const [key, undo] of Object.entries(above?.unsure ?? {})) this.undid(root, key, undo);
    if (above?.later) this.compensated(root, Infinity);
    const wasUndone = (frame: Frame): boolean =>
      frame === root ? isUndone || above !== undefined : frame.lane.error !== undefined && !frame.lane.cancelled;

    for (const { past, lane, ended } of this.#answers) {
      const lost = lanesRound(lane).some(({ id, fork }) => fork instanceof Fork && fork.isLoser(id));
      const latest = Math.max(
        ...this.#outwardsFrom(lane.frame).map((at) => (lost || wasUndone(at) ? (this.#latest.get(at) ?? -1) : -1)),
      );
      if (isAnswer(past)) {
        if (latest >= ended && past.status === 'succeeded') past.status = 'withdrawn';
      } else if (latest >= past.order) {
        undoneOf(past).later ||= latest >= ended;
      }
    }
  }

  #outwardsFrom(frame: Frame): Frame[] {
    const { root } = this.state;
    return frame === root ? [root] : [frame, ...this.#outwardsFrom(frame.activation?.lane.frame ?? root)];
  }
}

function undoneOf({ redo }: Past): NonNullable<Redo['undone']> {
  return (redo!.undone ??= { steps: [], later: false });
}
