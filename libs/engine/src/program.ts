import {
  compileExpression,
  compileTemplate,
  compileValue,
  type Expression,
  type Template,
  type ValueTemplate,
} from '#libs/expression';
import { getKey, type Json } from '#libs/json';
import type { ForkNode, HandlerDeclaration, JoinNode, Plan, PlanBundle, PlanCall, PlanNode } from '#libs/flow';
import { derivationsOf, overlap } from './derivations.js';
import { ParamsTemplate } from './params-template.js';

/** What a flow holds, together with the flows that it can reach as subflows. */
interface Reach {
  compensates: boolean;
  /** Whether one of the flows has an approval or waits for an event. */
  asks: boolean;
}

/** A plan with its expressions compiled, each when first needed. Every run of that plan shares one. */
export class Program {
  readonly plan: Plan;
  readonly nodes: ReadonlyMap<string, PlanNode>;
  readonly hasLoops: boolean;
  readonly #expressions = new Map<string, Expression>();
  readonly #templates = new Map<string, Template>();
  readonly #values = new Map<Json, ValueTemplate>();
  readonly #reach = new Map<string, Reach>();
  readonly #params = new Map<PlanCall, ParamsTemplate>();
  #clockReaders: string[] | undefined;

  constructor(
    readonly bundle: PlanBundle,
    key: string = bundle.entry,
  ) {
    this.plan = planOf(bundle, key);
    this.nodes = new Map(this.plan.nodes.map((node) => [node.id, node]));
    this.hasLoops = this.plan.nodes.some((node) => 'body' in node);
  }

  node(id: string): PlanNode {
    const node = this.nodes.get(id);
    if (!node) throw new Error(`The flow ${this.plan.name} has no node ${id}.`);
    return node;
  }

  /** Lists the nodes that work a value out from `run.now` without a handler, and keep it. */
  get clockReaders(): string[] {
    const readsClock = (node: PlanNode): boolean =>
      derivationsOf(this, node).some(({ reads }) => reads.some((path) => overlap(path, ['run', 'now'])));
    return (this.#clockReaders ??= this.plan.nodes.filter(readsClock).map(({ id }) => id));
  }

  /** Whether the first branch of this fork to arrive at its join wins. */
  isRace({ join }: ForkNode): boolean {
    return join !== null && (this.node(join) as JoinNode).mode === 'any';
  }

  /** Whether a node lies in a head's body, at any depth. */
  isWithin(node: PlanNode, head: PlanNode): boolean {
    let { owner } = node;
    while (owner !== null && owner !== head.id) owner = this.node(owner).owner;
    return owner !== null;
  }

  reach(key: string): Reach {
    const known = this.#reach.get(key);
    if (known) return known;
    const nodes = plansFrom(this.bundle, key).flatMap((plan) => plan.nodes);
    return remember(this.#reach, key, {
      compensates: nodes.some((node) => node.type === 'step' && node.compensate),
      asks: nodes.some(({ type }) => type === 'approval' || type === 'wait_event'),
    });
  }

  /** The compensation of a child's step may call a handler that only the child's flow names. */
  declaration(handler: string): HandlerDeclaration | undefined {
    const declared = ({ handlers }: Plan): HandlerDeclaration | undefined => getKey(handlers, handler);
    return declared(this.plan) ?? Object.values(this.bundle.plans).map(declared).find(Boolean);
  }

  expression(source: string): Expression {
    return this.#expressions.get(source) ?? remember(this.#expressions, source, compileExpression(source));
  }

  template(source: string): Template {
    const missing = this.plan.missing_values;
    return this.#templates.get(source) ?? remember(this.#templates, source, compileTemplate(source, { missing }));
  }

  value(value: Json): ValueTemplate {
    const missing = this.plan.missing_values;
    return this.#values.get(value) ?? remember(this.#values, value, compileValue(value, { missing }));
  }

  params(call: PlanCall): ParamsTemplate {
    return this.#params.get(call) ?? remember(this.#params, call, new ParamsTemplate(call, this.plan.missing_values));
  }
}

export function planOf(bundle: PlanBundle, key: string): Plan {
  const plan = getKey(bundle.plans, key);
  if (!plan) throw new Error(`The pinned flows do not include ${key}.`);
  return plan;
}

/** Lists a plan and every plan that it can reach as a subflow. */
export function plansFrom(bundle: PlanBundle, key: string): Plan[] {
  const plans = new Set([planOf(bundle, key)]);
  for (const { nodes } of plans)
    for (const node of nodes) if (node.type === 'subflow') plans.add(planOf(bundle, node.flow));
  return [...plans];
}

function remember<Key, Value>(cache: Map<Key, Value>, key: Key, value: Value): Value {
  cache.set(key, value);
  return value;
}
