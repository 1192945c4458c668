import type { StepView } from '#libs/sdk';

/** An entry is a step or a frame. A loop's children are its iterations, and a frame's are its steps. */
export interface Entry {
  step?: StepView;
  /** Children are keyed by position, and those that were folded away leave gaps. */
  children?: Map<number, Entry>;
  /** The count includes the children that were folded away. */
  count: number;
  /** This many of the folded children held a failure. */
  failuresFolded: number;
  /** The outline had this many steps when this entry last got one. */
  touched: number;
}

const FIRST_ITERATIONS = 2;
const FIRST_STEPS = 40;
const NOTABLE_MAX = 5;
const FOLD_EVERY = 8192;

/** Holds the steps of a run as a tree. The tree folds as it grows, so it stays small however long the run is. */
export class Outline {
  readonly root = entry();
  /** Compensations are kept apart, in the order in which they ran. */
  readonly undone = entry();
  readonly #heads = new Map<string, Entry>();
  #added = 0;
  #foldedAt = 0;
  /** The last fold had to keep this many entries. Waiting for as many new ones keeps the cost of folding linear. */
  #kept = 0;

  constructor(private readonly whole: boolean) {}

  readonly add = (step: StepView): void => {
    const frame = this.#frameOf(step);
    const child = entry(step);
    (frame.children ??= new Map()).set(frame.count++, child);
    frame.touched = ++this.#added;
    if (step.type === 'loop' || step.type === 'foreach') this.#heads.set(step.key, child);
    if (this.#added - this.#foldedAt > FOLD_EVERY + this.#kept) this.fold(false);
  };

  /** Keeps the first children, the last, and a few that failed or are open. Until `final`, it also keeps all that may change. */
  fold(final: boolean): void {
    if (this.whole) return;
    this.#kept = 0;
    for (const top of [this.root, this.undone]) this.#foldBelow(top, final);
    this.#foldedAt = this.#added;
  }

  #frameOf({ key, within, iteration_path }: StepView): Entry {
    if (key.endsWith(':undo')) return this.undone;
    const head = within === null ? undefined : this.#heads.get(within);
    if (!head) return this.root;
    const index = iteration_path.at(-1)!;
    const frames = (head.children ??= new Map<number, Entry>());
    head.count = Math.max(head.count, index + 1);
    return frames.get(index) ?? frames.set(index, entry()).get(index)!;
  }

  #foldBelow(parent: Entry, final: boolean): { failed: boolean; open: boolean } {
    const status = parent.step?.status;
    const found = { failed: status === 'failed' || parent.failuresFolded > 0, open: isOpen(status) };
    if (parent.step && !found.open) this.#heads.delete(parent.step.key);
    const first = parent.step ? FIRST_ITERATIONS : FIRST_STEPS;
    const room = { failed: NOTABLE_MAX, open: NOTABLE_MAX };
    for (const [index, child] of childrenOf(parent)) {
      const keptBefore = this.#kept;
      const { failed, open } = this.#foldBelow(child, final);
      found.failed ||= failed;
      found.open ||= open;
      // An iteration whose steps have all ended may only be between two of them.
      const mayChange = !final && child.touched > this.#foldedAt;
      const notable = (failed && room.failed-- > 0) || (open && room.open-- > 0);
      if (index < first || index === parent.count - 1 || notable || (open && !final)) {
        this.#kept += 1;
        continue;
      }
      this.#kept = keptBefore;
      if (mayChange) continue;
      parent.children!.delete(index);
      if (failed) parent.failuresFolded += 1;
    }
    return found;
  }
}

export function childrenOf({ children }: Entry): [number, Entry][] {
  return children ? [...children].sort(([a], [b]) => a - b) : [];
}

function isOpen(status: StepView['status'] | undefined): boolean {
  return status === 'running' || status === 'waiting';
}

function entry(step?: StepView): Entry {
  return { step, count: 0, failuresFolded: 0, touched: 0 };
}
