import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate';

/**
 * A machine as a Mermaid state diagram. An arrow lists its events, each with its guard in brackets. Where several
 * transitions take one event, they are numbered in the order in which their guards are tried.
 */
export function stateDiagram({ root }: AnyStateMachine): string {
  // Mermaid draws a transition of the root only from a box, so a root that has any is given one.
  const hasBox = transitionsOf(root).length > 0 || root.type === 'parallel';
  const states = hasBox ? declare(root) : childrenOf(root);
  return ['stateDiagram-v2', ...indent([...states, ...arrowsFrom(root)])].join('\n');
}

function nameOf({ id }: AnyStateNode): string {
  return id.replace(/\W/g, '_');
}

function indent(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

function declare(node: AnyStateNode): string[] {
  const head = `state "${node.key}" as ${nameOf(node)}`;
  const children = childrenOf(node);
  if (children.length > 0) return [`${head} {`, ...indent(children), '}'];
  return node.description ? [head, `${nameOf(node)}: ${node.description}`] : [head];
}

function childrenOf(node: AnyStateNode): string[] {
  const children: AnyStateNode[] = Object.values(node.states);
  if (node.type === 'parallel')
    return children.flatMap((child, index) => [...(index ? ['--'] : []), ...declare(child)]);
  if (children.length === 0) return [];
  return [
    ...children.flatMap(declare),
    `[*] --> ${nameOf(node.initial.target[0]!)}`,
    ...children.filter(({ type }) => type === 'final').map((child) => `${nameOf(child)} --> [*]`),
  ];
}

function transitionsOf({ transitions, always }: AnyStateNode): [event: string, AnyTransitionDefinition[]][] {
  return always ? [...transitions, ['always', always]] : [...transitions];
}

function arrowsFrom(node: AnyStateNode): string[] {
  const labels = new Map<AnyStateNode, string[]>();
  for (const [event, choices] of transitionsOf(node)) {
    for (const [index, { guard, target }] of choices.entries()) {
      const order = choices.length > 1 ? ` (${index + 1})` : '';
      const label = `${event}${order}${guard ? ` [${guardName(guard, node)}]` : ''}`;
      for (const to of target ?? [node]) labels.set(to, [...(labels.get(to) ?? []), label]);
    }
  }
  return [
    ...Array.from(labels, ([to, lines]) => `${nameOf(node)} --> ${nameOf(to)}: ${lines.join('<br>')}`),
    ...Object.values<AnyStateNode>(node.states).flatMap(arrowsFrom),
  ];
}

function guardName(guard: NonNullable<AnyTransitionDefinition['guard']>, { id }: AnyStateNode): string {
  if (typeof guard === 'function') throw new Error(`A guard in ${id} has no name to show. Declare it in setup().`);
  return typeof guard === 'string' ? guard : guard.type;
}
