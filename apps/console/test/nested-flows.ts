import fc from 'fast-check';
import { Document, visit } from 'yaml';

const shapes = fc.letrec<{ entry: any; list: any[]; body: any[] }>((tie) => ({
  list: fc.array(tie('entry'), { maxLength: 2 }),
  body: fc.array(tie('entry'), { minLength: 1, maxLength: 3 }),
  entry: fc.oneof(
    { maxDepth: 2, depthSize: 'small' },
    fc.record({ step: fc.constantFrom('echo', 'log'), if: fc.constant('inputs.on') }, { requiredKeys: ['step'] }),
    fc.record({ wait: fc.constant(1) }),
    fc.record({ approval: fc.constant('Go?'), on: fc.record({ rejected: tie('list') }) }),
    fc.record({ repeat: fc.constant(2), do: tie('body') }),
    fc.record({ if: fc.constant('inputs.on'), then: tie('list'), else: tie('list') }, { requiredKeys: ['if', 'then'] }),
    fc.record({
      branch: fc.array(fc.record({ when: fc.constant('inputs.on'), then: tie('list') }), {
        minLength: 1,
        maxLength: 2,
      }),
    }),
    fc.record({ fork: fc.array(tie('body'), { minLength: 1, maxLength: 2 }) }),
  ),
}));

/** Gives every list of a flow or an entry, at any depth. */
export function listsOf(holder: any): any[][] {
  const cases = (holder.branch ?? []).map((one: any) => one.then);
  const own = [
    holder.do,
    holder.then,
    holder.else,
    ...Object.values(holder.on ?? {}),
    ...cases,
    ...(holder.fork ?? []),
  ];
  return own.filter(Boolean).flatMap((list) => [list, ...list.flatMap(listsOf)]);
}

/** The text of a valid nested flow. Each entry has its own label, some have ids, and the styles and comments vary. */
export const nestedTexts = fc.tuple(shapes.body, fc.infiniteStream(fc.nat(5))).map(([body, dice]) => {
  const flow = JSON.parse(JSON.stringify({ do: body }));
  const roll = () => dice.next().value as number;
  for (const [index, entry] of listsOf(flow).flat().entries())
    Object.assign(entry, { label: `e${index}` }, roll() < 2 && { id: `n${index}` });
  const document = new Document(flow);
  visit(document, {
    Map(_, node, ancestors) {
      const label = node.get('label');
      if (label === undefined || ancestors.some((above: any) => above.flow)) return;
      node.flow = roll() < 2;
      if (roll() < 4) node.commentBefore = ` above ${label}.`;
      if (roll() < 2) (node.flow ? node : node.get('label', true)!).comment = ` beside ${label}.`;
    },
  });
  return `# The top.\n${document.toString({ lineWidth: 0, indentSeq: roll() < 4 })}`;
});
