import { getKey, quote } from '#libs/json';
import { emptyParams } from './handlers.js';
import { describeMisfit, knownMisfits } from './json-schema/misfit.js';
import { isSelfChecked } from './json-schema/self-checked.js';
import { misfitsOf } from './json-schema/validator.js';
import type { HandlerDeclaration, PlanBundle, PlanCall, PlanNode } from './plan.js';

export interface Break {
  node: string | null;
  message: string;
}

/** A call's `late` parameters get their values from data edges or inputs. */
type Call = Pick<PlanCall, 'handler' | 'params'> & { late?: string[]; step?: Extract<PlanNode, { type: 'step' }> };

/**
 * Says what would go wrong if a compiled flow met other handlers than those that it was compiled for. A run that has
 * `begun` keeps its edges, so it has none for a new outcome.
 */
export function breaksOf(
  { entry, plans }: PlanBundle,
  handlers: ReadonlyMap<string, HandlerDeclaration>,
  begun: boolean,
): Break[] {
  return Object.entries(plans).flatMap(([key, plan]) =>
    plan.nodes.flatMap((node) =>
      callsOf(node)
        .flatMap((call) => problemsOf(call, getKey(plan.handlers, call.handler)!, handlers.get(call.handler), begun))
        .map((message) => ({ node: node.id, message: key === entry ? message : `In ${plan.name}: ${message}` })),
    ),
  );
}

function callsOf(node: PlanNode): Call[] {
  if (node.type === 'approval') return node.notify ? [node.notify] : [];
  if (node.type !== 'step') return [];
  const late = [...node.open_params, ...node.data_edges.map(({ input }) => input)];
  return [{ ...node, late, step: node }, ...(node.compensate ? [node.compensate] : [])];
}

function problemsOf(
  { handler, params, late = [], step }: Call,
  before: HandlerDeclaration,
  after: HandlerDeclaration | undefined,
  begun: boolean,
): string[] {
  if (!after) return [`There is no handler ${quote(handler)}.`];
  const subject = `The handler ${quote(handler)}`;
  // A pipeline's step gets its payload, and not its `params` alone.
  if (step?.stage)
    return (['input', 'output'] as const)
      .filter((side) => after[side] !== undefined && before[side] !== undefined && after[side] !== before[side])
      .map((side) => `${subject} now has the ${side} ${after[side]}, and the pipeline expects ${before[side]}.`);

  const given = { ...params, ...Object.fromEntries(late.map((name) => [name, '{{ late }}'])) };
  const misfits = after.params && !isSelfChecked(after.params) ? misfitsOf(after.params, given) : [];
  const described = after.params && isSelfChecked(after.params) ? after.params.required : undefined;
  const absent = Array.isArray(described) ? (described as string[]).filter((name) => !Object.hasOwn(given, name)) : [];
  const outcomes = begun && step ? after.outcomes.filter((outcome) => !before.outcomes.includes(outcome)) : [];
  return [
    ...[...new Set([...emptyParams(after, given), ...absent])].map(
      (name) => `${subject} needs the parameter ${quote(name)}, which the flow does not give.`,
    ),
    ...knownMisfits(misfits, given).map((misfit) => `${subject} would refuse ${describeMisfit('params', misfit)}.`),
    ...outcomes.map((outcome) => `${subject} has the new outcome ${quote(outcome)}, for which the run has no edge.`),
  ];
}
