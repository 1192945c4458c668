import type { Draw, FormFields, FormPlace as Place, NodeDocument, NodeType, Sequence } from '#libs/flow';
import type { Handlers } from '#libs/handlers';
import { nameOfHandler } from './handler-names.js';
import type { Call, Expression, Fields, HandlerRef, OutcomeOf, ParamsOf, StepArguments, StepFields } from './types.js';

/** Draws a block's nodes, before it returns. */
export type Body<H extends Handlers, P extends Place> = (block: Block<H, P>) => unknown;

/** A lane says what to do on one outcome, before going on to whatever follows the node. */
interface Lanes<H extends Handlers, P extends Place, Outcome extends string = string> {
  on?: { [Key in Outcome]?: Body<H, P> };
}

interface Guard {
  /** The form is skipped unless this condition holds. */
  if?: Expression;
}

type Options<H extends Handlers, P extends Place, T extends NodeType, Filled extends string = never> = Fields<
  T,
  Filled
> &
  Lanes<H, P> &
  Guard;

type LoopSource = 'loop_mode' | 'condition' | 'count' | 'items' | 'items_expr';
type LoopOptions<H extends Handlers, P extends Place> = Options<H, P, 'loop', LoopSource>;

type Case<H extends Handlers, P extends Place> = Partial<NodeDocument<'branch'>['cases'][number]> & {
  then?: Body<H, P>;
};

/** A block's nodes run one after another. It gives types to the structured forms, which nested flows are drawn by too. */
export class Block<H extends Handlers, P extends Place> {
  protected constructor(
    protected readonly sequence: Sequence,
    protected readonly handlers: Handlers,
  ) {}

  /** Calls a handler. Its own outcomes go on like `success`, and `failure` fails the frame, unless `on` has them. */
  step<const Ref extends HandlerRef<H>>(
    handler: Ref,
    ...[options]: StepArguments<StepFields<H, ParamsOf<H, Ref>> & Lanes<H, P, OutcomeOf<H, Ref>> & Guard>
  ): this {
    this.sequence.step(nameOfHandler(handler, this.handlers), this.#fields(options ?? {}));
    return this;
  }

  /** Writes variables, in the order of the keys. */
  set(values: Record<string, Expression>, options: Options<H, P, 'set_vars', 'assignments'> = {}): this {
    this.sequence.set(values, this.#fields(options));
    return this;
  }

  wait(duration: NodeDocument<'wait'>['duration'], options: Fields<'wait', 'duration' | 'until'> & Guard = {}): this {
    return this.#node('wait', { duration, ...options });
  }

  /** `until` is a time in ISO 8601, or a template for one. */
  waitUntil(until: string, options: Fields<'wait', 'duration' | 'until'> & Guard = {}): this {
    return this.#node('wait', { until, ...options });
  }

  approval(prompt: string, options: Options<H, P, 'approval', 'prompt' | 'notify'> & { notify?: Call<H> } = {}): this {
    return this.#node('approval', { prompt, ...options });
  }

  waitEvent(event: string, options: Options<H, P, 'wait_event', 'event'> = {}): this {
    return this.#node('wait_event', { event, ...options });
  }

  subflow(flow: string, options: Options<H, P, 'subflow', 'flow'> = {}): this {
    return this.#node('subflow', { flow, ...options });
  }

  /** `items` is a list, or an expression for one. */
  forEach(items: string | readonly unknown[], body: Body<H, 'loop'>, options: LoopOptions<H, P> = {}): this {
    return this.#loop('for_each', typeof items === 'string' ? items : [...items], body, options);
  }

  while(condition: Expression, body: Body<H, 'loop'>, options: LoopOptions<H, P> = {}): this {
    return this.#loop('while', condition, body, options);
  }

  /** Runs the body, and stops once the condition holds. */
  until(condition: Expression, body: Body<H, 'loop'>, options: LoopOptions<H, P> = {}): this {
    return this.#loop('until', condition, body, options);
  }

  repeat(count: Expression, body: Body<H, 'loop'>, options: LoopOptions<H, P> = {}): this {
    return this.#loop('count', count, body, options);
  }

  /** Runs `then` if the condition holds, and `otherwise` if not. */
  if(
    condition: Expression,
    then: Body<H, P>,
    { otherwise, ...options }: { id?: string; otherwise?: Body<H, P> } & Lanes<H, P, 'error'> = {},
  ): this {
    this.sequence.if(condition, this.#draw(then), otherwise && this.#draw(otherwise), this.#fields(options));
    return this;
  }

  /** Takes the first case whose `when` holds or, with `value_expr`, whose `equals` matches. */
  branch(
    cases: readonly Case<H, P>[],
    { otherwise, ...options }: Options<H, P, 'branch', 'cases' | 'branch_mode'> & { otherwise?: Body<H, P> } = {},
  ): this {
    const drawn = cases.map(({ then, ...test }) => ({ ...test, then: then && this.#draw(then) }));
    this.sequence.branch(drawn, otherwise && this.#draw(otherwise), this.#fields(options));
    return this;
  }

  /** Runs the branches at once, and goes on when their join fires. `id` is the fork's, and the other fields are the join's. */
  fork(branches: readonly Body<H, 'fork'>[], options: Options<H, P, 'join', 'fork_ref'> = {}): this {
    this.sequence.fork(
      branches.map((branch) => this.#draw(branch)),
      this.#fields(options),
    );
    return this;
  }

  /** Leaves the innermost loop when the condition holds, for whatever follows that loop. */
  breakIf(condition: P extends 'loop' ? Expression : never, options: { id?: string } & Guard = {}): this {
    this.sequence.breakIf(condition, this.#fields(options));
    return this;
  }

  /** Ends the run's path, with an outcome or a failure. */
  end(fields: P extends 'root' ? Fields<'end'> & Guard : never): this {
    this.sequence.end(this.#fields(fields));
    return this;
  }

  /** Fails the iteration, branch or run that this block is in. `message` is a template. */
  fail(message: string, options: Fields<'fail', 'message'> & Guard = {}): this {
    this.sequence.fail(message, this.#fields(options));
    return this;
  }

  #loop(mode: NodeDocument<'loop'>['loop_mode'], extent: unknown, body: Body<H, 'loop'>, options: object): this {
    this.sequence.loop(mode, extent, this.#draw(body), this.#fields(options));
    return this;
  }

  #node(type: NodeType, options: object): this {
    this.sequence.node(type, this.#fields(options));
    return this;
  }

  #fields(options: object): FormFields {
    const { on, ...fields } = options as Lanes<H, P>;
    if (on === undefined) return fields;
    const lanes = Object.entries(on).map(([outcome, lane]) => [outcome, lane && this.#draw(lane)] as const);
    return { ...fields, on: Object.fromEntries(lanes) };
  }

  #draw<Inner extends Place>(body: Body<H, Inner>): Draw {
    return (inner) => body(new Block<H, Inner>(inner, this.handlers));
  }
}
