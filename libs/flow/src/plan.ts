import type { Json, JsonObject } from '#libs/json';

/**
 * What a valid flow or pipeline compiles to: plain JSON with every default filled in, and expressions as their
 * source. It is stored beside the runs that use it, so it is a format.
 */
export interface Plan {
  name: string;
  description?: string;
  /** The node that gets the first token. */
  entry: string;
  /** In written order. */
  nodes: PlanNode[];
  /** Null when any object is accepted. */
  inputs: Record<string, PlanInput> | null;
  /** The `NODE_PARAM` inputs, which are accepted on top of `inputs`. */
  parameter_inputs: Record<string, { required: boolean }>;
  state: Record<string, PlanVariable>;
  outputs: Record<string, string>;
  budget: number;
  max_parallelism: number;
  max_ms?: number;
  max_credits?: number;
  /** Each step's estimated executions times its handler's `per_call`. Absent is 0. */
  estimated_credits?: number;
  concurrency?: {
    /** This template reads `inputs`, `vars` and the start node. */
    key: string;
    limit: number;
    on_limit: 'queue' | 'skip';
    /** Webhook deliveries queue although `on_limit` is `skip`. Only a scheduled flow's default sets this. */
    queues_deliveries?: true;
  };
  missing_values: 'error' | 'empty';
  /** Whether an expression may read `run.previous`. */
  reads_previous: boolean;
  /** The declaration of each handler that a node names, as it stood when the flow was compiled. */
  handlers: Record<string, HandlerDeclaration>;
  /** Only for a pipeline, whose inputs are its first payload. */
  pipeline?: { input?: Payload };
}

/** A flow with every flow that it can reach as a subflow, by the name that `flow:` gives. A run pins one. */
export interface PlanBundle {
  entry: string;
  plans: Record<string, Plan>;
}

export type Payload = { type: string; value: Json };

export interface HandlerDeclaration {
  /** On top of `success` and `failure`. */
  outcomes: string[];
  required: string[];
  input?: string;
  output?: string;
  price?: { per_call?: number; per_character?: number };
}

export type InputType = 'string' | 'number' | 'integer' | 'boolean' | 'array' | 'object' | 'any';

export interface PlanInput {
  type: InputType;
  required: boolean;
  default?: Json;
  description?: string;
}

export type Reducer = 'replace' | 'last' | 'add' | 'max' | 'min' | 'append' | 'union' | 'merge';

export interface PlanVariable {
  reducer: Reducer;
  initial?: Json;
}

/** The target that ends a path. No node may have it as its id. */
export const END = 'END';

interface NodeBase {
  id: string;
  /** The head whose body holds this node, or null in the root frame. A `loop_end` is inside its loop; a head is not. */
  owner: string | null;
  /** 0 is no limit. */
  trigger_limit: number;
  /** The targets of each wired outcome, in written order: node ids or `END`. */
  edges: Record<string, string[]>;
}

export interface PlanRetry {
  attempts: number;
  delay_seconds: number;
  backoff: number;
  max_delay_seconds: number;
  jitter: number;
}

/** A call to a handler: a step's own, its compensation, or an approval's notice. */
export interface PlanCall {
  handler: string;
  params: JsonObject;
  timeout_seconds: number;
  retry: PlanRetry;
}

export interface StageCondition {
  verdict?: string;
  score_gte?: number;
  score_lte?: number;
  path?: string;
  equals?: Json;
}

export interface StageEdge {
  when: StageCondition | null;
  /** As written: a node's id or `end`. */
  goto: string;
  /** The same as a target: a node's id or `END`. */
  target: string;
  max_iterations?: number;
  on_max: 'skip' | 'halt';
}

/** How a pipeline's step routes. When no edge matches it takes `success`, which is wired to the next item. */
export interface Stage {
  stop_if?: StageCondition;
  next: StageEdge[];
}

export interface StartNode extends NodeBase {
  type: 'start';
  trigger: 'manual' | 'schedule' | 'subflow';
  /** These three are there exactly when the trigger is `schedule`. */
  cron?: string;
  timezone?: string;
  catch_up?: 'none' | 'last' | 'all';
  /** `secret` is a secret's name. `dedupe_expr` reads the request as `start`, whatever this node's id. */
  webhook?: { secret: string; signature_header: string; dedupe_expr?: string };
  kafka?: { topic: string };
}

export interface StepNode extends NodeBase, PlanCall {
  type: 'step';
  continue_on_error: boolean;
  on_interrupt: 'retry' | 'fail';
  /** Required parameters left empty, which the run input `NODE_PARAM` fills. */
  open_params: string[];
  /** `output` is the path's keys; a list is indexed by a key of digits. */
  data_edges: { from: string; output: string[]; input: string }[];
  until_join?: { every_seconds: number };
  /** With `if_unsure`, it is also called for a step that may have taken effect without succeeding. */
  compensate?: PlanCall & { if_unsure?: boolean };
  /** Only in a pipeline, where `params` are literal. */
  stage?: Stage;
}

export interface BranchNode extends NodeBase {
  type: 'branch';
  /** Only in value mode, where cases have `equals` instead of `when`. */
  value_expr?: string;
  cases: { id: string; label?: string; when?: string; equals?: Json }[];
}

export interface SetVarsNode extends NodeBase {
  type: 'set_vars';
  assignments: { name: string; expr: string }[];
}

/** What `loop` and `foreach` both compile to. */
export interface HeadNode extends NodeBase {
  type: 'loop' | 'foreach';
  mode: 'while' | 'until' | 'count' | 'for_each';
  /** The targets of `iterate` or `loop`, which are not repeated in `edges`. */
  body: string[];
  condition?: string;
  count?: string;
  items_expr?: string;
  items?: Json[];
  as?: string;
  /** Absent when the count is the only bound. */
  max_iterations?: number;
  collect?: string;
  delay_seconds: number;
  width: number;
  /** A foreach's `skip` and `collect` are both `continue`. */
  on_failure: 'fail' | 'continue' | 'break';
  failure_policy: 'drain' | 'cancel' | 'continue';
  /** False under `on_item_error: skip`. */
  keeps_errors: boolean;
  max_failures?: number;
  /** Whether an edge from the body, at any depth, or `on_body_failure: break` can end the loop early. */
  can_break: boolean;
  /** The fewest nodes on one path through the body, `loop_end` included. A nested head counts 1. */
  shortest_path: number;
}

export interface LoopEndNode extends NodeBase {
  type: 'loop_end';
}

export interface ForkNode extends NodeBase {
  type: 'fork';
  join: string | null;
}

export interface JoinNode extends NodeBase {
  type: 'join';
  fork: string;
  mode: 'all' | 'any';
  on_failure: 'wait' | 'fail_fast' | 'ignore_failures';
}

export interface WaitNode extends NodeBase {
  type: 'wait';
  /** Seconds, or a template. */
  duration: number | string;
  data: Json;
}

export interface ApprovalNode extends NodeBase {
  type: 'approval';
  prompt: string;
  timeout_seconds?: number;
  payload_schema?: JsonObject;
  notify?: PlanCall;
}

export interface WaitEventNode extends NodeBase {
  type: 'wait_event';
  event: string;
  /** A template. */
  correlation: string;
  timeout_seconds?: number;
}

export interface SubflowNode extends NodeBase {
  type: 'subflow';
  /** A key of the bundle's `plans`. */
  flow: string;
  params: JsonObject;
}

export interface EndNode extends NodeBase {
  type: 'end';
  outcome: string;
  /** A template. */
  fail?: string;
}

export type PlanNode =
  | StartNode
  | StepNode
  | BranchNode
  | SetVarsNode
  | HeadNode
  | LoopEndNode
  | ForkNode
  | JoinNode
  | WaitNode
  | ApprovalNode
  | WaitEventNode
  | SubflowNode
  | EndNode;
