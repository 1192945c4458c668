import { ExpressionError, LazyMapping, Meter, type Scope } from '#libs/expression';
import { getKey, isJsonObject, sameJson, setKey, type Json, type JsonObject } from '#libs/json';
import type { Identity } from '../events.js';
import { RunScope } from '../scope.js';
import type { Viewpoint } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import { timeOf } from '../views/time.js';
import { FormerText } from './former-text.js';
import { timeOfNode } from './run-times.js';

type Found = Json | LazyMapping | undefined;

/**
 * A scope as it would be if the run had the id and the times of an earlier one. A variable or a loop's item may have been
 * made from those too, so the expression that gives its present value is evaluated again in this scope. Where
 * no expression gives that value any more, the id and the times are replaced in its text.
 */
export class FormerScope implements Scope {
  readonly #present: RunScope;

  constructor(
    private readonly state: RunState,
    private readonly view: Viewpoint,
    private readonly identity: Identity,
    /** These expressions are being evaluated again. One of them may read the variable that it writes. */
    private readonly open = new Set<string>(),
  ) {
    this.#present = new RunScope(state, view);
  }

  get(name: string): Found {
    const value = this.#present.get(name);
    const { activation } = this.view;
    if (name === 'inputs') return { ...(value as JsonObject), ...this.identity.inputs };
    if (name === 'vars') return this.#sharedVars(value as JsonObject);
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
    const { state, identity } = this;
    const known = texts.get(state) ?? new Map<string, FormerText>();
    texts.set(state, known);
    const name = nameOf(identity);
    if (!known.has(name)) known.set(name, new FormerText(state, identity));
    return known.get(name)!;
  }

  #sharedVars(present: JsonObject): JsonObject {
    const vars = { ...present };
    for (const [name, [old]] of Object.entries(this.identity.vars ?? {})) {
      if (old === undefined) delete vars[name];
      else setKey(vars, name, old);
    }
    return vars;
  }

  #ofStep(id: string, result: Found): Found {
    return new Overlay(result as LazyMapping, (key, value) =>
      key === 'output' ? this.#text.ofNode(id, value as Json) : value,
    );
  }

  #ofRun(key: string, present: Found): Found {
    if (key === 'id') return this.identity.id;
    if (key === 'started_at' || key === 'scheduled_at') return timeOf(this.identity[key]);
    if (key === 'now' && this.identity.moment) return timeOf(this.identity.moment.now);
    if (key !== 'vars') return present;
    return new Overlay(present as LazyMapping, (name, value) => {
      const sources = this.state.plan.nodes.flatMap((node) =>
        node.type === 'set_vars'
          ? node.assignments.flatMap((each) => (each.name === name ? { id: node.id, source: each.expr } : []))
          : [],
      );
      return this.#former(['run', 'vars', name], value as Json, sources);
    });
  }

  #iteration(view: Viewpoint, present: JsonObject): JsonObject {
    return 'item' in present ? { ...present, item: this.#item(view) ?? null } : present;
  }

  #item({ activation, index }: Viewpoint): Json | undefined {
    const { node, items, lane, since } = activation!;
    if (!items || node.items_expr === undefined) return items?.[index];
    const known = formerItems.get(items) ?? new Map<string, Json>();
    formerItems.set(items, known);
    const id = nameOf(this.identity);
    const sources = [{ id: node.id, source: node.items_expr, at: since }];
    if (!known.has(id))
      known.set(id, new FormerScope(this.state, lane.frame, this.identity).#former(['loops', node.id], items, sources));
    const former = known.get(id);
    return (Array.isArray(former) ? former : items)[index];
  }

  /**
   * What the first of the expressions that gives this value now would have given then. Each is evaluated with the
   * `run.now` that its node had in the one run or the other.
   */
  #former(path: string[], value: Json, sources: { id: string; source: string; at?: number }[]): Json {
    const { state, identity, open } = this;
    const { activation, index, steps, vars } = this.view;
    for (const { id, source, at = timeOfNode(state, this.view, id) } of sources) {
      if (open.has(source)) continue;
      open.add(source);
      try {
        const expression = state.program.expression(source);
        const view = { activation, index, steps, vars, now: at };
        const { moment } = identity;
        const atNode = moment && { ...moment, now: getKey(moment.nodes, id) ?? moment.now };
        const then = new FormerScope(state, view, { ...identity, moment: atNode }, open);
        const former = new Meter().run(() =>
          sameJson(expression.evaluate(then.#present), value) ? expression.evaluate(then) : undefined,
        );
        if (former !== undefined) return former;
      } catch (thrown) {
        if (!(thrown instanceof ExpressionError)) throw thrown;
      } finally {
        open.delete(source);
      }
    }
    return this.#text.at(path, value);
  }
}

/** An earlier run has two identities, of which one takes in the shared variables. */
function nameOf({ id, vars, inputs }: Identity): string {
  return [id, ...Object.keys(vars ?? {}), '', ...Object.keys(inputs ?? {})].join(' ');
}

/** Caches the replacements for each pair of runs, by the present run's state and the earlier run's id. */
const texts = new WeakMap<RunState, Map<string, FormerText>>();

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
