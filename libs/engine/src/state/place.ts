import type { Execution, Viewpoint } from './tree.js';

/**
 * Where an execution stands, such as `orders.3.charge#2`: the iterations round it, its node, and which visit to that node
 * it is. Unlike its key, this does not depend on how fast other iterations are.
 */
export function placeIn({ activation, index }: Viewpoint, node: string, visit: number): string {
  const own = visit === 1 ? node : `${node}#${visit}`;
  return activation ? `${activation.place}.${index}.${own}` : own;
}

export function placeOf({ lane, node, visit }: Execution): string {
  return placeIn(lane.frame, node.id, visit);
}
