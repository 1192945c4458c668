import { groupBy } from '../group-by.js';

/**
 * Puts each node one column after the furthest that leads to it, leaving out the edges that close a cycle. A general
 * layered layout adds a node for each column that an edge crosses, which takes seconds for a chain with one error handler.
 */
export function columnsOf<Node>(nodes: Node[], edges: { from: Node; to: Node }[]): Node[][] {
  const outgoing = groupBy(edges, ({ from }) => from);
  const targetsOf = (node: Node): Node[] => outgoing.get(node)?.map(({ to }) => to) ?? [];
  const entered = new Set(edges.map(({ to }) => to));
  const sourcesFirst = [...nodes.filter((node) => !entered.has(node)), ...nodes];

  const furthest = new Map<Node, number>();
  const columns = new Map<Node, number>();
  for (const node of postorder(sourcesFirst, targetsOf).reverse()) {
    const column = furthest.get(node) ?? 0;
    columns.set(node, column);
    for (const target of targetsOf(node)) furthest.set(target, Math.max(furthest.get(target) ?? 0, column + 1));
  }
  return [...groupBy(nodes, (node) => columns.get(node)!)].sort(([a], [b]) => a - b).map(([, column]) => column);
}

/** Uses no recursion, since a path may be longer than the stack is deep. */
function postorder<Node>(roots: Node[], targetsOf: (node: Node) => Node[]): Node[] {
  const order: Node[] = [];
  const seen = new Set<Node>();
  const path: Node[] = [];
  const unvisited = [roots.toReversed()];
  while (unvisited.length > 0) {
    const node = unvisited.at(-1)!.pop();
    if (node === undefined) {
      unvisited.pop();
      order.push(...path.splice(-1));
    } else if (!seen.has(node)) {
      seen.add(node);
      path.push(node);
      unvisited.push(targetsOf(node).toReversed());
    }
  }
  return order;
}
