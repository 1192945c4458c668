import type { Node } from 'yaml';
import type { HandlerList } from '#libs/client';
import { SKIPPED, toGraph, type Hop, type Outline } from '#libs/flow';
import type { JsonObject } from '#libs/json';
import { valueOfText } from '../text/outline-text.js';
import { commentsIn, putCommentsAbove } from '../text/yaml-comments.js';
import type { YamlEdit } from '../text/yaml-edit.js';
import { entriesOf } from './places.js';

/** Rewrites a nested flow as its graph. The settings stay as they were typed, and an entry's comments go above its node. */
export function convertToGraph(yaml: YamlEdit, outline: Outline, handlers: HandlerList): void {
  const flow = valueOfText(yaml.text) as JsonObject;
  const { nodes, edges, ...settings } = toGraph(flow, handlers) as JsonObject & { nodes: { id: string }[] };
  const innermostFirst = entriesOf(outline)
    .reverse()
    .sort((a, b) => b.path.length - a.path.length);
  const comments = new Map(innermostFirst.map(({ id, path }) => [id, commentsIn(yaml.take(path))]));
  comments.set(nodes[0]!.id, yaml.commentsAt(['start']));

  const keys = Object.keys(flow).filter((key) => key !== 'start');
  yaml.set(['start'], undefined);
  yaml.renameKey(['do'], 'nodes');
  for (const [index, node] of nodes.entries()) {
    yaml.insert(['nodes'], node);
    putCommentsAbove(yaml.nodeAt(['nodes', index]) as Node, comments.get(node.id) ?? []);
  }
  yaml.set(['edges'], edges, { index: keys.indexOf('do') + 1 });
  for (const [key, value] of Object.entries(settings)) if ((flow[key] ?? null) === null) yaml.set([key], value);
}

/** Gives the edge of the graph that an edge in the drawing of the nested flow stands for, since a drawing has no guards. */
export function hopInGraph({ scope, nodes }: Outline, { from, outcome, to }: Hop): Hop {
  const guardOf = (id: string): string =>
    scope.nodes.find(({ type, added_for }) => type === 'branch' && added_for === id)?.id ?? id;
  // The guard of a fork comes before the branches, and the edge is drawn to their join.
  const target = nodes.some(({ id, type }) => id === to && type === 'join') ? to : guardOf(to);
  return outcome === SKIPPED ? { from: guardOf(from), outcome: 'else', to: target } : { from, outcome, to: target };
}
