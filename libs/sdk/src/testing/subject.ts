import type { PlanBundle } from '#libs/flow';
import type { HandlerRegistry } from '#libs/handlers';
import type { NodeNames } from './node-names.js';

/** A flow that is ready to be tested. */
export interface Subject {
  bundle: PlanBundle;
  registry: HandlerRegistry;
  names: NodeNames;
}
