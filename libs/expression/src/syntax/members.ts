import type { Node } from './ast.js';
import { parseExpression } from './parser.js';

/** Gives the source of each member, if the expression is a list literal or a mapping literal with fixed keys. */
export function membersOf(source: string): string[] | Record<string, string> | undefined {
  const node = parseExpression(source);
  const sourceOf = ({ start, end }: Node): string => source.slice(start, end);
  if (node.kind === 'list') return node.items.map(sourceOf);
  if (node.kind !== 'mapping') return undefined;
  const entries: [string, string][] = [];
  for (const [key, value] of node.entries) {
    if (key.kind !== 'literal' || typeof key.value !== 'string') return undefined;
    entries.push([key.value, sourceOf(value)]);
  }
  return Object.fromEntries(entries);
}
