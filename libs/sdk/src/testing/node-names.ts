import { getKey } from '#libs/json';
import type { Plan, PlanBundle, PlanCall, PlanNode } from '#libs/flow';

/** What a name in a test stands for: a node, or its compensation or notice. */
export interface Named {
  plan: Plan;
  node: PlanNode;
  /** Undefined for a node that calls no handler. */
  call: PlanCall | undefined;
}

/**
 * The names by which a test means the nodes of a flow: `id`, `id:undo` and `id:notify`, with `sub/` before them to go
 * through a subflow node. A name without such a path is the flow's own node, or else that of any of its subflows.
 */
export class NodeNames {
  readonly entry: Plan;
  readonly #plans: Map<Plan, Map<string, Named>>;

  constructor(private readonly bundle: PlanBundle) {
    this.entry = getKey(bundle.plans, bundle.entry)!;
    this.#plans = new Map(Object.values(bundle.plans).map((plan) => [plan, namesIn(plan)]));
  }

  /** What a full name stands for. */
  exact(name: string): Named | undefined {
    return this.#follow(this.entry, name);
  }

  find(name: string): Named[] {
    const exact = this.exact(name);
    return exact ? [exact] : [...this.#plans.values()].flatMap((names) => names.get(name) ?? []);
  }

  /** The names without a path of all that `suits`. */
  all(suits: (named: Named) => boolean): string[] {
    const entries = [...this.#plans.values()].flatMap((names) => [...names]);
    return [...new Set(entries.filter(([, named]) => suits(named)).map(([name]) => name))];
  }

  /** The names that cover a full name, which comes first. */
  covering(name: string): string[] {
    const own = this.#plans.get(this.entry)!;
    const last = name.slice(name.lastIndexOf('/') + 1);
    return own.has(name) || own.has(last) ? [name] : [name, last];
  }

  #follow(plan: Plan, name: string): Named | undefined {
    const names = this.#plans.get(plan)!;
    const slash = name.indexOf('/');
    const through = slash < 0 ? undefined : names.get(name.slice(0, slash))?.node;
    if (through?.type !== 'subflow') return names.get(name);
    return this.#follow(getKey(this.bundle.plans, through.flow)!, name.slice(slash + 1));
  }
}

/** `sub#2/pay#3:undo` is an execution of `sub/pay:undo`. */
export function nameOfKey(key: string): string {
  return key.replace(/#\d+/g, '');
}

function namesIn(plan: Plan): Map<string, Named> {
  const names = new Map<string, Named>();
  for (const node of plan.nodes) {
    if (node.added_for !== undefined) continue;
    names.set(node.id, { plan, node, call: node.type === 'step' ? node : undefined });
    if (node.type === 'step' && node.compensate) names.set(`${node.id}:undo`, { plan, node, call: node.compensate });
    if (node.type === 'approval' && node.notify) names.set(`${node.id}:notify`, { plan, node, call: node.notify });
  }
  return names;
}
