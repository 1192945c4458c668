import { LazyMapping, type Reference, type Scope } from '#libs/expression';
import type { Json, JsonObject } from '#libs/json';
import type { Viewpoint } from './state/tree.js';
import type { RunState } from './state/run-state.js';
import type { StepResult } from './state/step-result.js';
import { timeOf } from './views/time.js';

/** The roots of an expression, as seen from one place in a run. */
export class RunScope implements Scope {
  constructor(
    private readonly state: RunState,
    private readonly view: Viewpoint,
  ) {}

  get(name: string): Json | LazyMapping | undefined {
    const { state, view } = this;
    switch (name) {
      case 'inputs':
        return state.start.inputs;
      case 'steps':
        return new Steps(state, view);
      case 'run':
        return new Run(state, view);
      case 'vars':
        return state.begun.vars;
      case 'loop':
        return iterationOf(view);
      case 'loops':
        return Object.fromEntries(enclosing(view).map((at) => [at.activation!.node.id, iterationOf(at)!]));
      default: {
        const named = iterationNamed(view, name);
        return named ? named.activation!.items?.[named.index] : resultOf(state, view, name)?.get('output');
      }
    }
  }
}

/** Finds the iteration whose item has this name. The name that a `foreach` gives is not seen in inner loops. */
export function iterationNamed(view: Viewpoint, name: string): Viewpoint | undefined {
  for (let at = view; at.activation; at = at.activation.lane.frame) {
    const { node } = at.activation;
    if (node.as === name && (at === view || node.type === 'loop')) return at;
  }
  return undefined;
}

/** Gives a viewpoint in which these references go on reading what they read now, whatever other branches do. */
export function pin(
  state: RunState,
  view: Viewpoint,
  references: readonly Reference[],
): Viewpoint & { steps: Map<string, StepResult> } {
  const steps = new Map<string, StepResult>();
  for (const { root, path } of references) {
    const ids = root !== 'steps' ? [root] : path.length > 0 ? path.slice(0, 1) : state.program.nodes.keys();
    for (const id of ids) {
      const result = resultOf(state, view, id);
      if (result) steps.set(id, result);
    }
  }
  return {
    activation: view.activation,
    index: view.index,
    steps,
    vars: view.vars.branch(),
    now: view.now ?? state.now,
  };
}

export function resultOf(state: RunState, view: Viewpoint, id: string): StepResult | undefined {
  for (let at = view; ; at = at.activation.lane.frame) {
    const result = at.steps.get(id) ?? at.activation?.latest?.get(id);
    if (result || !at.activation) return result;
    // Further out lies only what an earlier activation left, which is another item's.
    const node = state.program.nodes.get(id);
    if (!node || state.program.isWithin(node, at.activation.node)) return undefined;
  }
}

/** Lists the iterations that a viewpoint is in, outermost first. */
export function enclosing(view: Viewpoint): Viewpoint[] {
  return view.activation ? [...enclosing(view.activation.lane.frame), view] : [];
}

function iterationOf({ activation, index }: Viewpoint): JsonObject | undefined {
  if (!activation) return undefined;
  const { items, count } = activation;
  const is_first = index === 0;
  if (count === undefined) return { index, is_first };
  const is_last = index === count - 1;
  return items ? { index, is_first, item: items[index]!, count, is_last } : { index, is_first, count, is_last };
}

abstract class Root extends LazyMapping {
  constructor(
    protected readonly state: RunState,
    protected readonly view: Viewpoint,
  ) {
    super();
  }

  protected abstract candidates(): Iterable<string>;

  keys(): string[] {
    return [...this.candidates()].filter((key) => this.get(key) !== undefined);
  }
}

class Steps extends Root {
  get(id: string): StepResult | undefined {
    return resultOf(this.state, this.view, id);
  }

  protected candidates(): Iterable<string> {
    return this.state.plan.nodes.filter(({ added_for }) => added_for === undefined).map(({ id }) => id);
  }
}

class Run extends Root {
  get(key: string): Json | LazyMapping | undefined {
    const { start, begun, credits } = this.state;
    switch (key) {
      case 'vars':
        return this.view.vars;
      case 'id':
        return start.id;
      case 'credits':
        return credits;
      case 'previous':
        return begun.previous;
      case 'now':
        return timeOf(this.view.now ?? this.state.now);
      case 'scheduled_at':
      case 'started_at':
        return timeOf(this.state.identity[key]);
      default:
        return undefined;
    }
  }

  protected candidates(): string[] {
    return ['id', 'vars', 'credits', 'previous', 'started_at', 'scheduled_at', 'now'];
  }
}
