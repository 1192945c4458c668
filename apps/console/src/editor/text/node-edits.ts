import { isJsonObject, type Json, type JsonObject, type JsonPath } from '#libs/json';
import {
  BODY_OUTCOMES,
  END,
  NAME,
  outcomesOf,
  outlineFlow,
  type Hop,
  type Kind,
  type NodeType,
  type OutlineNode,
} from '#libs/flow';
import {
  contains,
  isWithin,
  withDescendants,
  type Box,
  type Point,
  type Shape,
  type Shapes,
} from '../../canvas/shapes.js';
import { connect, isSameEdge, rewriteEdges } from './edge-edits.js';
import type { YamlEdit } from './yaml-edit.js';

export interface NewNode {
  type: NodeType;
  /** In a nested flow, the node is an entry of this kind. */
  kind?: Kind;
  /** This is a step's handler, or a subflow's flow. */
  value?: string;
}

export interface Destination {
  /** This outcome leads to the new node. With `to`, the node is inserted in the middle of that edge. */
  after?: Omit<Hop, 'to'> & { to?: string };
  position?: Point;
  /** The new node is dropped in this frame. */
  frame?: string;
  /** In a nested flow, the new entry gets this path. */
  place?: JsonPath;
}

/** A new node starts with these fields. Any other field that it needs is reported as a problem. */
const STARTERS: Partial<Record<NodeType, JsonObject>> = {
  branch: { cases: [{ id: 'case_1' }] },
  set_vars: { assignments: [{ name: 'value_1' }] },
  loop: { loop_mode: 'count', count: 3 },
  wait: { duration: 60 },
};

export function freeName(stem: string, isTaken: (name: string) => boolean): string {
  let number = 1;
  while (isTaken(`${stem}_${number}`)) number++;
  return `${stem}_${number}`;
}

/**
 * Adds a node and gives its id. A node that is added in a body is wired to the body's end, so that it belongs there.
 */
export function addNode(
  yaml: YamlEdit,
  shapes: Shapes,
  { type, value }: NewNode,
  { after, position, frame }: Destination,
): string {
  const named = (value ?? type).replace(/\W/g, '_');
  const id = freeName(NAME.test(named) ? named : type, (name) => !!(shapes.of(name) ?? shapes.of(`${name}_end`)));
  const fields = value === undefined ? {} : { [type === 'step' ? 'handler' : 'flow']: value };
  const node = { id, type, ...STARTERS[type], ...(type === 'join' && openFork(shapes)), ...fields };
  yaml.insert(['nodes'], node);
  const path = ['nodes', (yaml.get(['nodes']) as Json[]).length - 1];
  if (position)
    yaml.set([...path, 'position'], { x: Math.round(position.x), y: Math.round(position.y) }, { flow: true });
  if (frame !== undefined) yaml.set([...path, 'scope_id'], frame);
  if (type === 'loop') yaml.insert(['nodes'], { id: `${id}_end`, type: 'loop_end', loop_ref: id });
  if (!after) return id;

  const source = shapes.of(after.from)!;
  const body = source.children && source.main?.outcome === after.outcome ? source : source.parent;
  const isLeaving = position !== undefined && frame !== body?.id;
  const to = after.to ?? (isLeaving ? undefined : body?.end);
  const onward = onwardOutcomes({ type, outcomes: outcomesOf(node) }).flatMap((outcome): Hop[] => {
    const target = to ?? (outcome === 'else' ? END : undefined);
    return target === undefined ? [] : [{ from: id, outcome, to: target }];
  });
  const entry = { from: after.from, outcome: after.outcome, to: id };
  if (after.to === undefined) for (const hop of [entry, ...onward]) connect(yaml, hop);
  else rewriteEdges(yaml, (edge) => (isSameEdge(edge, after as Hop) ? [entry, ...onward] : [edge]));
  return id;
}

/** Gives the outcomes by which a flow goes on when all is well. */
export function onwardOutcomes({ type, outcomes }: Pick<OutlineNode, 'type' | 'outcomes'>): string[] {
  const exits = outcomes.filter((outcome) => outcome !== BODY_OUTCOMES[type ?? '']);
  return exits.slice(0, Math.max(exits.indexOf('else'), 0) + 1);
}

function openFork({ all }: Shapes): JsonObject | undefined {
  const nodes = [...all.values()].map(({ node }) => node);
  const joined = new Set(nodes.map(({ written }) => written.fork_ref));
  const fork = nodes.findLast(({ id, type }) => type === 'fork' && !joined.has(id));
  return fork && { fork_ref: fork.id };
}

/** Gives the ids of shapes, of all that is drawn in them, and of their end ports. */
export function withContents(shapes: Shapes, ids: readonly string[]): Set<string> {
  return new Set(ids.flatMap((id) => withDescendants(shapes.of(id)!)).flatMap(({ id, end }) => [id, end ?? id]));
}

/** Removes nodes. If they had one successor, the edges that led to them are redirected to that successor. */
export function removeNodes(yaml: YamlEdit, shapes: Shapes, nodes: OutlineNode[], gone: ReadonlySet<string>): void {
  const exits = new Set(
    shapes.edges.filter(({ from, to, kind }) => kind !== 'data' && gone.has(from) && !gone.has(to)).map(({ to }) => to),
  );
  const [exit] = exits.size === 1 ? exits : [];
  const kept = shapes.edges.filter(({ to }) => to === exit);
  rewriteEdges(yaml, (edge) => {
    if (gone.has(edge.from)) return [];
    if (!gone.has(edge.to)) return [edge];
    if (exit === undefined || edge.kind === 'data' || shapes.of(exit) === shapes.of(edge.from)) return [];
    const bridge = { ...edge, to: exit };
    return kept.some((other) => isSameEdge(other, bridge)) ? [] : [bridge];
  });
  for (const { id, path } of nodes.toReversed()) if (gone.has(id)) yaml.set(path, undefined);
}

/** Writes where every shape is, so that moving one leaves the rest where they were. */
export function writeBoxes(yaml: YamlEdit, { all }: Shapes, boxes: ReadonlyMap<string, Box>): void {
  for (const { id, node, children } of all.values()) {
    const { x, y, width, height } = boxes.get(id)!;
    const wanted: JsonObject = { position: { x: Math.round(x), y: Math.round(y) } };
    if (children) wanted.size = { width: Math.round(width), height: Math.round(height) };
    for (const [key, value] of Object.entries(wanted)) {
      if (JSON.stringify(node.written[key]) !== JSON.stringify(value))
        yaml.set([...node.path, key], value, { flow: true });
    }
  }
}

export function forgetBoxes(yaml: YamlEdit, nodes: OutlineNode[]): void {
  for (const { path } of nodes) for (const key of ['position', 'size', 'scope_id']) yaml.set([...path, key], undefined);
}

/** Gives the innermost frame under a point, other than `moved` and those in it. */
export function frameAt(
  { all }: Shapes,
  boxes: ReadonlyMap<string, Box>,
  point: Point,
  moved?: Shape,
): Shape | undefined {
  return [...all.values()].findLast((shape) => {
    return contains(boxes.get(shape.id)!, point) && shape.children && !(moved && isWithin(shape, moved));
  });
}

/** Sets a field that others depend on, and removes those that it leaves without effect. */
export function setMode(yaml: YamlEdit, node: OutlineNode, key: string, mode: Json | undefined): void {
  yaml.set([...node.path, key], mode);
  const { [key]: _old, if: _guard, ...others } = node.written;
  const { idle } = outlineFlow({ nodes: [mode === undefined ? others : { ...others, [key]: mode }] }).nodes[0]!;
  const cases = Array.isArray(node.written.cases) ? node.written.cases : [];
  const mappings: JsonPath[] = [
    node.path,
    ...cases.flatMap((item, index) =>
      isJsonObject(item) ? [[...node.path, node.entry ? 'branch' : 'cases', index]] : [],
    ),
  ];
  for (const path of mappings) for (const name of idle) yaml.set([...path, name], undefined);
}
