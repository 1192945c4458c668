import TinyQueue from 'tinyqueue';
import type { StepNode, SubflowNode } from '#libs/flow';
import type { CallSpec, UndoAction } from '../events.js';

/** A step that took effect or may have, or a child that completed. */
export type Undo = UndoAction & {
  key: string;
  /** For a step of a child, this is the subflow node. */
  node: StepNode | SubflowNode;
  /** These say where the step's frame stood, since the frame may be long gone. */
  path: number[];
  within: string | null;
  /** The number rises in the order in which the compensations came to be owed. */
  order: number;
  /** The compensation counts so many bytes against the run's ceiling. */
  bytes: number;
};

export type StepUndo = Extract<Undo, { spec: unknown }>;
export type ChildUndo = Extract<Undo, { child: string }>;

/** Leaves out the templates that a plan's own compensation has besides. */
export function specOf({ handler, timeout_seconds, retry, limit }: CallSpec): CallSpec {
  return { handler, timeout_seconds, retry, ...(limit && { limit }) };
}

/** The latest compensation comes first. Iterations hand theirs over as they end, which is not their steps' order. */
export class Undos<Kind extends Undo = Undo> extends TinyQueue<Kind> {
  constructor() {
    super([], (a, b) => b.order - a.order);
  }
}

/** What a frame leaves standing unless it is undone. */
export class Compensations {
  /** The two kinds are apart because a run that halts reads its children's compensations and calls none. */
  readonly steps = new Undos<StepUndo>();
  readonly children = new Undos<ChildUndo>();
  /** The steps with these keys may have taken effect, and nothing is to undo them. */
  readonly unsure: string[] = [];

  get latest(): Undo | undefined {
    const [step, child] = [this.steps.peek(), this.children.peek()];
    return child && child.order > (step?.order ?? -1) ? child : step;
  }

  /** Lists the compensations, earliest first. */
  get undos(): Undo[] {
    return [...this.steps.data, ...this.children.data].sort((a, b) => a.order - b.order);
  }

  get keys(): string[] {
    return [...this.undos.map(({ key }) => key), ...this.unsure];
  }

  add(undo: Undo): void {
    if ('child' in undo) this.children.push(undo);
    else this.steps.push(undo);
  }

  /** Takes on those of another frame whose keys are wanted. */
  inherit({ steps, children, unsure }: Compensations, wants: (key: string) => boolean = () => true): void {
    for (const { data } of [steps, children]) for (const undo of data) if (wants(undo.key)) this.add(undo);
    for (const key of unsure) if (wants(key)) this.unsure.push(key);
  }
}
