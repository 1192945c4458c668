import type { Reference } from '#libs/expression';
import type { PlanNode } from '#libs/flow';
import type { Json } from '#libs/json';

/** A path names a part of a scope, such as `run.vars.ref`. */
export type Path = readonly string[];

/** A node works out the values at `writes` from those at `reads`. */
export type Derivation = { reads: Path[]; writes: Path[] };

interface Compiler {
  expression(source: string): { references: readonly Reference[] };
  value(value: Json): { references: readonly Reference[] };
}

/** Lists what a node works out without a handler, and keeps for later nodes to read. */
export function derivationsOf(program: Compiler, node: PlanNode): Derivation[] {
  const pathsOf = (references: readonly Reference[]): Path[] => references.map(({ root, path }) => [root, ...path]);
  const readBy = (source?: string): Path[] => (source ? pathsOf(program.expression(source).references) : []);
  const output = [[node.id], ['steps', node.id]];
  switch (node.type) {
    case 'set_vars':
      return node.assignments.flatMap(({ name, expr }) => [
        { reads: readBy(expr), writes: [['run', 'vars', name]] },
        { reads: [['run', 'vars', name]], writes: output },
      ]);
    case 'wait':
      return [{ reads: pathsOf(program.value(node.data).references), writes: output }];
    case 'branch':
      return [{ reads: readBy(node.value_expr), writes: output }];
    case 'loop':
    case 'foreach': {
      const item = [['loop', 'item'], ['loops', node.id, 'item'], ...(node.as ? [[node.as]] : [])];
      return [
        { reads: readBy(node.items_expr), writes: [...item, ...output] },
        { reads: readBy(node.collect), writes: output },
      ];
    }
    default:
      return [];
  }
}

export function overlap(a: Path, b: Path): boolean {
  return a.every((key, index) => index >= b.length || key === b[index]);
}
