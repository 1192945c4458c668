import { ExpressionError, LazyMapping, Meter, type Scope } from '#libs/expression';
import { isJsonObject, sameJson, type Json, type JsonObject } from '#libs/json';
import type { Identity } from '../events.js';
import { RunScope } from '../scope.js';
import type { Viewpoint } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { FormerText } from './former-text.js';

type Found = Json | LazyMapping | undefined;

/**
 * A scope as it would be if the run had the id and the times of an earlier one. A variable or a loop's item may have been
 * made from those too, so the expression that gives its present value is evaluated again in this scope. Where
 * no expression gives that value any more, the id and the times are replaced in its text.
 */
export class FormerScope implements Scope {
  readonly #present: RunScope;
  /** These expressions are being evaluated again. One of them may read the variable that it writes. */
  readonly #open = new Set<string>();

  constructor(
    private readonly state: RunState,
    private readonly view: Viewpoint,
    private readonly identity: Identity,
  ) {
    this.#present = new RunScope(state, view);
  }

  get(name: string): Found {
    const value = this.#present.get(name);
    const { activation } = this.view;
    if (name === 'inputs') return { ...(value as JsonObject), ...this.identity.inputs };
    if (name === 'run') return new Overlay(value as LazyMapping, (key, present) => this.#ofRun(key, present));
    if (name === activation?.node.as) return this.#item(this.view);
    if (name === 'loop' && isJsonObject(value)) return this.#iteration(this.view, value);
    if (name === 'steps') return new Overlay(value as LazyMapping, (id, result) => this.#ofStep(id, result));
    if (name !== 'loops')
      return this.state.program.nodes.has(name) && value ? this.#text.ofNode(name, value as Json) : value;
    const loops = { ...(value as Record<string, JsonObject>) };
    for (let at = this.view; at.activation; at = at.activation.lane.frame)
      loops[at.activation.node.id] = this.#iteration(at, loops[at.activation.node.id]!);
    return loops;
  }

  get #text(): FormerText {
    if (!texts.has(this.identity)) texts.set(this.identity, new FormerText(this.state, this.identity));
    return texts.get(this.identity)!;
  }

  #ofStep(id: string, result: Found): Found {
    return new Overlay(result as LazyMapping, (key, value) =>
      key === 'output' ? this.#text.ofNode(id, value as Json) : value,
    );
  }

  #ofRun(key: string, present: Found): Found {
    if (key === 'id') return this.identity.id;
    if (key === 'started_at' || key === 'scheduled_at') return new Date(this.identity[key]).toISOString();
    if (key !== 'vars') return present;
    return new Overlay(present as LazyMapping, (name, value) => {
      const sources = this.state.plan.nodes
        .flatMap((node) => (node.type === 'set_vars' ? node.assignments : []))
        .flatMap((assignment) => (assignment.name === name ? [assignment.expr] : []));
      return this.#former(['run', 'vars', name], value as Json, sources);
    });
  }

  #iteration(view: Viewpoint, present: JsonObject): JsonObject {
    return 'item' in present ? { ...present, item: this.#item(view) ?? null } : present;
  }

  #item({ activation, index }: Viewpoint): Json | undefined {
    const { node, items, lane } = activation!;
    if (!items || node.items_expr === undefined) return items?.[index];
    const known = formerItems.get(items) ?? new Map<string, Json>();
    formerItems.set(items, known);
    const { id } = this.identity;
    if (!known.has(id))
      known.set(
        id,
        new FormerScope(this.state, lane.frame, this.identity).#former(['loops', node.id], items, [node.items_expr]),
      );
    const former = known.get(id);
    return (Array.isArray(former) ? former : items)[index];
  }

  /** What the first of the expressions that gives this value now would have given then. */
  #former(path: string[], value: Json, sources: string[]): Json {
    for (const source of sources) {
      if (this.#open.has(source)) continue;
      this.#open.add(source);
      try {
        const expression = this.state.program.expression(source);
        const former = new Meter().run(() =>
          sameJson(expression.evaluate(this.#present), value) ? expression.evaluate(this) : undefined,
        );
        if (former !== undefined) return former;
      } catch (thrown) {
        if (!(thrown instanceof ExpressionError)) throw thrown;
      } finally {
        this.#open.delete(source);
      }
    }
    return this.#text.at(path, value);
  }
}

/** An earlier run's identity is made anew for each run that redoes it, so it stands for the pair of runs. */
const texts = new WeakMap<Identity, FormerText>();

/** Caches a loop's former items by its present items and the earlier run's id, so that each list is evaluated once. */
const formerItems = new WeakMap<Json[], Map<string, Json>>();

class Overlay extends LazyMapping {
  constructor(
    private readonly base: LazyMapping,
    private readonly change: (key: string, value: Found) => Found,
  ) {
    super();
  }

  get(key: string): Found {
    const value = this.base.get(key);
    return value === undefined ? undefined : this.change(key, value);
  }

  keys(): Iterable<string> {
    return this.base.keys();
  }
}
