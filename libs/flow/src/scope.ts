import type { PlanInput } from './plan.js';
import { NAME } from './schema/fields.js';

export interface Variable {
  path: string;
  description: string;
}

interface ScopeNode {
  id: string;
  type: string | undefined;
  owner: string | null;
  /** Only a `loop` or `foreach` has a mode. */
  mode?: string;
  as?: string;
  added_for?: string;
  assignments?: { name: string }[];
}

/** The names in scope follow from these fields. A plan has them, and so does the outline of a flow with errors. */
export interface ScopeSource {
  nodes: ScopeNode[];
  inputs: Record<string, Partial<Pick<PlanInput, 'type' | 'description'>> | undefined> | null;
  parameter_inputs: object;
  state: object;
  pipeline?: object;
}

export const ROOTS = ['inputs', 'steps', 'run', 'vars', 'loop', 'loops'];

export const RUN = {
  id: "The run's id.",
  vars: "The run's variables.",
  credits: 'The credits spent so far.',
  now: 'The recorded time of the latest thing that happened in the run, in ISO 8601.',
  started_at: 'When the run began, in ISO 8601.',
  scheduled_at: 'When the run was due, in ISO 8601.',
  previous: "The outputs of the flow's latest completed run, if there is one.",
};

/** Gives the names that exist only in a body, each with its head. `heads` are the enclosing loops, outermost first. */
export function iterationNames<Head extends Pick<ScopeNode, 'id' | 'type' | 'as'>>(
  heads: readonly Head[],
): Map<string, Head> {
  const names = new Map(heads.map((head) => [`loops.${head.id}`, head]));
  const innermost = heads.at(-1);
  if (innermost) names.set('loop', innermost);
  for (const head of heads) {
    if (head.as !== undefined && (head.type === 'loop' || head === innermost)) names.set(head.as, head);
  }
  return names;
}

/** Gives the names by which an expression at a node reads the iterations around it, each with its loop. */
export function iterationNamesAt(plan: ScopeSource, nodeId: string, inside: boolean): Map<string, ScopeNode> {
  const nodes = new Map(plan.nodes.map((node) => [node.id, node]));
  const here = nodes.get(nodeId);
  const heads: ScopeNode[] = [];
  let owner = inside && (here?.type === 'loop' || here?.type === 'foreach') ? nodeId : here?.owner;
  for (; owner; owner = heads[0]!.owner) heads.unshift(nodes.get(owner)!);
  return iterationNames(heads);
}

/**
 * Lists what an expression at a node may read, nearest first. `inside` is for a head's `condition` and `collect`, which
 * see its iteration. A node that is not in the plan gets the scope of `outputs`.
 */
export function variablesInScope(plan: ScopeSource, nodeId: string, inside = false): Variable[] {
  if (plan.pipeline) return [];
  const variables: Variable[] = [];
  const add = (path: string, description: string): void => void variables.push({ path, description });
  for (const [name, head] of [...iterationNamesAt(plan, nodeId, inside)].reverse()) {
    if (name === head.as) add(name, `The item of ${head.id}.`);
    else for (const [key, description] of iterationFields(head)) add(`${name}.${key}`, description);
  }
  add('inputs', "The run's inputs.");
  for (const [name, { type = 'any', description } = {}] of Object.entries(plan.inputs ?? {})) {
    add(pathOf('inputs', name), description ?? `An input (${type}).`);
  }
  for (const name in plan.parameter_inputs) add(pathOf('inputs', name), "An input that fills a step's parameter.");
  for (const [key, description] of Object.entries(RUN)) add(`run.${key}`, description);
  const assigned = plan.nodes.flatMap((node) => node.assignments ?? []);
  for (const name of new Set([...Object.keys(plan.state), ...assigned.map(({ name }) => name)])) {
    add(`run.vars.${name}`, 'A run variable.');
  }
  add('vars', 'The variables that all flows share.');
  for (const { id, type, added_for } of plan.nodes) {
    if (type === 'loop_end' || type === 'end' || type === 'fail' || (added_for && type !== 'start')) continue;
    add(`steps.${id}.output`, `The output of ${id}, once it has run.`);
    add(`steps.${id}.outcome`, `The outcome that ${id} took.`);
    if (type === 'step' || type === 'subflow') add(`steps.${id}.error`, `Why ${id} failed, if it did.`);
  }
  return variables;
}

export function iterationFields({ id, mode }: Pick<ScopeNode, 'id' | 'mode'>): [key: string, description: string][] {
  const fields: [string, string][] = [
    ['index', `The iteration of ${id}, from 0.`],
    ['is_first', `Whether this is the first iteration of ${id}.`],
  ];
  if (mode === 'while' || mode === 'until') return fields;
  fields.push(['count', `How many iterations ${id} has.`], ['is_last', `Whether this is the last iteration of ${id}.`]);
  return mode === 'for_each' ? [['item', `The item of ${id}.`], ...fields] : fields;
}

function pathOf(root: string, key: string): string {
  return NAME.test(key) ? `${root}.${key}` : `${root}[${JSON.stringify(key)}]`;
}
