import {
  compileExpression,
  compileTemplate,
  compileValue,
  getKey,
  type Expression,
  type Json,
  type Template,
  type ValueTemplate,
} from '#libs/expression';
import type { Plan, PlanBundle, PlanCall, PlanNode } from '#libs/flow';
import { ParamsTemplate } from './params-template.js';

/** A plan with its expressions compiled, each when first needed. Every run of that plan shares one. */
export class Program {
  readonly plan: Plan;
  readonly nodes: ReadonlyMap<string, PlanNode>;
  readonly hasLoops: boolean;
  readonly #expressions = new Map<string, Expression>();
  readonly #templates = new Map<string, Template>();
  readonly #values = new Map<Json, ValueTemplate>();
  readonly #params = new Map<PlanCall, ParamsTemplate>();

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

  /** Whether a node lies in a head's body, at any depth. */
  isWithin(node: PlanNode, head: PlanNode): boolean {
    let { owner } = node;
    while (owner !== null && owner !== head.id) owner = this.node(owner).owner;
    return owner !== null;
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

function remember<Key, Value>(cache: Map<Key, Value>, key: Key, value: Value): Value {
  cache.set(key, value);
  return value;
}
