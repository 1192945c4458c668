import type { Json } from '#libs/expression';
import type { PlanNode } from '#libs/flow';
import type { Params } from './events.js';
import type { Frame } from './state/frame.js';

/** What an execution in a redone run takes from the one at the same place before. */
export interface Precedent {
  reuse?: { outcome: string; output: Json };
  idempotency_key?: string;
  /** For a subflow: the child to redo, and from where. */
  retry_of?: string;
  from?: string | null;
}

/** `asked` is all that must be the same for the earlier answer to stand. */
export type Recall = (site: { frame: Frame; node: PlanNode; key: string }, asked: Json) => Precedent | undefined;

export function askedOfHandler(handler: string, { params, late }: Params): Json {
  return late ? [handler, params, late.scope] : [handler, params];
}
