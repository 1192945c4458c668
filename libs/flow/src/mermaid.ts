import { BODY_OUTCOMES, hopsOfNode, type Hop } from './graph/read-edges.js';
import { addedNodesOf, shownHops } from './nested/shown-hops.js';
import { isAlwaysTaken } from './pipeline/routes.js';
import { END, type Plan, type PlanNode, type StageEdge } from './plan.js';

const SHAPES: Partial<Record<PlanNode['type'], [open: string, close: string]>> = {
  start: ['([', '])'],
  end: ['([', '])'],
  branch: ['{', '}'],
  loop: ['{{', '}}'],
  foreach: ['{{', '}}'],
  loop_end: ['(', ')'],
  fork: ['[/', '\\]'],
  join: ['[\\', '/]'],
  subflow: ['[[', ']]'],
};

/**
 * Draws a Mermaid flowchart. Ids are generated and text is escaped, so nothing in a flow is read as Mermaid or HTML.
 */
export function toMermaid(plan: Plan): string {
  const nodes = new Map(plan.nodes.map((node) => [node.id, node]));
  const names = new Map(plan.nodes.map(({ id }, index) => [id, `n${index}`])).set(END, 'finish');
  const members = new Map<string | null, PlanNode[]>();
  const added = addedNodesOf(plan.nodes);
  const shown = plan.nodes.filter(({ id }) => !added.has(id));
  const hops = new Map<string, Hop[]>(shown.map(({ id }) => [id, []]));
  for (const hop of shownHops(plan.nodes.flatMap(hopsFrom), added)) hops.get(hop.from)!.push(hop);
  for (const node of shown) if (members.get(node.owner)?.push(node) === undefined) members.set(node.owner, [node]);

  const lines = ['flowchart TD'];
  function drawBody(owner: string | null, indent: string): void {
    for (const node of members.get(owner) ?? []) {
      const [open, close] = SHAPES[node.type] ?? ['[', ']'];
      const name = names.get(node.id)!;
      lines.push(`${indent}${name}${open}${label(captionOf(node))}${close}`);
      if (!('body' in node)) continue;
      lines.push(`${indent}subgraph ${name}_body[${label(node.id)}]`);
      drawBody(node.id, `${indent}  `);
      lines.push(`${indent}end`);
    }
  }
  drawBody(null, '  ');

  let ends = false;
  function draw(from: string, arrow: string, text: string, to: string): void {
    ends ||= to === END;
    lines.push(`  ${names.get(from)} ${arrow}${text && `|${label(text)}|`} ${names.get(to)}`);
  }
  for (const node of shown) {
    const { id, owner } = node;
    if (node.type === 'loop_end') draw(id, '-.->', '', owner!);
    if (node.type === 'step') {
      for (const { from, input } of node.data_edges) draw(from, '-.-o', input, id);
      for (const edge of node.stage?.next ?? []) draw(id, '-->', conditionOf(edge), edge.target);
      if (node.stage?.stop_if) draw(id, '==>', `stop_if ${JSON.stringify(node.stage.stop_if)}`, END);
      if (node.stage?.next.some(isAlwaysTaken)) continue;
    }
    for (const { outcome, to: target } of hops.get(id)!) {
      const text = outcome === 'success' ? '' : outcome;
      // The only added node that an edge still leads to is a loop_end.
      const to = added.get(target)?.entry ?? target;
      if (outcome === BODY_OUTCOMES[node.type]) draw(id, '-->', text, to);
      else if (to === owner) draw(id, '-.->', text, to);
      else if ((nodes.get(to)?.owner ?? null) === owner) draw(id, '-->', text, to);
      else draw(id, '==>', text ? `${text} (break)` : 'break', to);
    }
  }
  if (ends) lines.push(`  ${names.get(END)}((${label(END)}))`);
  return `${lines.join('\n')}\n`;
}

/** No token leaves a `fail`, so its edge is not drawn. */
function hopsFrom(node: PlanNode): Hop[] {
  return node.type === 'fail' ? [] : hopsOfNode(node);
}

function captionOf(node: PlanNode): string {
  let detail: string = node.type;
  if (node.type === 'step') detail = node.handler;
  else if (node.type === 'subflow') detail = `subflow ${node.flow}`;
  else if (node.type === 'loop') detail = node.mode;
  return detail === node.id ? detail : `${node.id}: ${detail}`;
}

function conditionOf({ when, max_iterations }: StageEdge): string {
  const parts = [when && JSON.stringify(when), max_iterations && `at most ${max_iterations}`];
  return parts.filter(Boolean).join(', ');
}

function label(text: string): string {
  return `"${text.replace(/[^\p{L}\p{N} _.,:()-]/gu, (character) => `#${character.codePointAt(0)};`)}"`;
}
