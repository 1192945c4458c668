import { MIB, type Json, type JsonObject } from '#libs/json';

/**
 * A valid flow or pipeline compiles to a plan: plain JSON with every default filled in, and expressions as their
 * source. Plans are stored beside the runs that use them, so this type is a stored format.
 */
export interface Plan {
  name: string;
  description?: string;
  /** This node gets the first token. */
  entry: string;
  /** The nodes are in written order. */
  nodes: PlanNode[];
  /** This is null when the flow declares no inputs, and so accepts any. */
  inputs: Record<string, PlanInput> | null;
  /** These `NODE_PARAM` inputs are accepted besides `inputs`. */
  parameter_inputs: Record<string, { required: boolean }>;
  state: Record<string, PlanVariable>;
  outputs: Record<string, string>;
  budget: number;
  max_parallelism: number;
  /** Without this, the variables may hold `VARS_BYTES`. */
  max_vars_bytes?: number;
  max_ms?: number;
  /** The plan with this key is started when a root run fails or halts. */
  on_failure?: string;
  /** Text is a template over the inputs. */
  max_credits?: number | string;
  /** The estimate sums each step's executions times its handler's `per_call`. It is absent when it is 0. */
  estimated_credits?: number;
  concurrency?: {
    /** This template reads `inputs`, `vars` and the start node. */
    key: string;
    limit: number;
    on_limit: 'queue' | 'skip';
    /** Webhook deliveries queue although `on_limit` is `skip`. Only a scheduled flow's default sets this. */
    queues_deliveries?: true;
    /** A tick queues behind the runs of other schedules. Only the default of a flow with several sets this. */
    queues_ticks?: true;
  };
  /** These templates read what the concurrency key does. */
  labels?: Record<string, string>;
  /** A server prunes the flow's runs so long after their end. */
  retention_days?: number;
  missing_values: 'error' | 'empty';
  /** This is set when an expression may read `run.previous`. */
  reads_previous: boolean;
  /** Each handler that a node names is declared here as it was when the flow was compiled. */
  handlers: Record<string, HandlerDeclaration>;
  /** Only a pipeline has this. Its inputs are its first payload. */
  pipeline?: { input?: Payload };
}

/** A bundle holds a flow and every subflow that it can reach, by the name that `flow:` gives. A run pins one bundle. */
export interface PlanBundle {
  entry: string;
  plans: Record<string, Plan>;
}

export type Payload = { type: string; value: Json };

export interface HandlerDeclaration {
  /** The handler has these outcomes besides `success` and `failure`. */
  outcomes: string[];
  required: string[];
  input?: string;
  output?: string;
  price?: { per_call?: number; per_character?: number };
  /** These are JSON Schemas of the parameters, and of the output of `success`. A plan does not pin them. */
  params?: JsonObject;
  returns?: JsonObject;
}

export type InputType = 'string' | 'number' | 'integer' | 'boolean' | 'array' | 'object' | 'any';

export interface PlanInput {
  type: InputType;
  required: boolean;
  default?: Json;
  description?: string;
  /** These keywords of JSON Schema bound the value further. */
  keywords?: JsonObject;
}

export type Reducer = 'replace' | 'last' | 'add' | 'max' | 'min' | 'append' | 'union' | 'merge';

export interface PlanVariable {
  reducer: Reducer;
  initial?: Json;
}

export const VARS_BYTES = MIB;

/** An edge to this target ends its path. No node may have it as its id. */
export const END = 'END';

/** As an edge's outcome, this stands for each outcome that a step's handler or a subflow's child adds, and that has no edge. */
export const OTHER_OUTCOMES = '*';

interface NodeBase {
  id: string;
  /**
   * The owner is the head whose body holds this node, or null at the root. A `loop_end` is in its loop; a head is not.
   */
  owner: string | null;
  /** A limit of 0 means no limit. */
  trigger_limit: number;
  /** Each wired outcome lists its targets, node ids or `END`, in written order. */
  edges: Record<string, string[]>;
  /** The compiler added this node for that entry of a nested flow, so users are not shown it. A start names itself. */
  added_for?: string;
}

export interface PlanRetry {
  attempts: number;
  delay_seconds: number;
  backoff: number;
  max_delay_seconds: number;
  jitter: number;
  /** Only a step's own call has this condition. */
  when?: string;
}

/** Attempts whose `key` renders to the same text share a limit. It has `concurrency`, `rate` or both. */
export interface PlanLimit {
  key: string;
  concurrency?: number;
  rate?: number;
  per_seconds: number;
}

/** A handler is called for a step, for a step's compensation, or for an approval's notice. */
export interface PlanCall {
  handler: string;
  params: JsonObject;
  timeout_seconds: number;
  retry: PlanRetry;
  limit?: PlanLimit;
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
  /** `goto` is as written: a node's id or `end`. */
  goto: string;
  /** `target` is `goto` in the form that edges use: a node's id or `END`. */
  target: string;
  max_iterations?: number;
  on_max: 'skip' | 'halt';
}

/** A stage routes a pipeline's step. When no edge matches, the step takes `success`, which leads to the next step. */
export interface Stage {
  stop_if?: StageCondition;
  next: StageEdge[];
}

export interface PlanSchedule {
  cron: string;
  timezone?: string;
  inputs?: JsonObject;
}

export const WEBHOOK_SENDERS = ['github', 'stripe', 'slack', 'shopify', 'standard', 'token'] as const;

/** `status` and `body` are templates over the ended run. */
export interface PlanReply {
  status?: number | string;
  body?: Json;
  timeout_seconds?: number;
}

/** Its expressions read the request as `start`, whatever the start node's id. */
export interface PlanWebhook {
  sender?: (typeof WEBHOOK_SENDERS)[number];
  /** This is a secret's name. */
  secret: string;
  signature_header?: string;
  dedupe_expr?: string;
  inputs?: Record<string, string>;
  reply?: PlanReply;
}

export interface StartNode extends NodeBase {
  type: 'start';
  trigger: 'manual' | 'schedule' | 'subflow';
  /** `timezone`, `catch_up` and one of `cron` and `schedules` are present exactly when the trigger is `schedule`. */
  cron?: string;
  schedules?: PlanSchedule[];
  timezone?: string;
  catch_up?: 'none' | 'last' | 'all';
  webhook?: PlanWebhook;
  kafka?: { topic: string };
}

export interface StepNode extends NodeBase, PlanCall {
  type: 'step';
  continue_on_error: boolean;
  on_interrupt: 'retry' | 'fail';
  /** These required parameters were left empty, so the run input `NODE_PARAM` fills each. */
  open_params: string[];
  /** `output` is the path's keys; a list is indexed by a key of digits. */
  data_edges: { from: string; output: string[]; input: string }[];
  until_join?: { every_seconds: number };
  /** With `if_unsure`, the compensation is also called for a step that may have taken effect without succeeding. */
  compensate?: PlanCall & { if_unsure?: boolean };
  /** Only a pipeline's step has a stage. Its `params` are literal. */
  stage?: Stage;
}

export interface BranchNode extends NodeBase {
  type: 'branch';
  /** This is present only in value mode, where cases have `equals` instead of `when`. */
  value_expr?: string;
  cases: { id: string; label?: string; when?: string; equals?: Json }[];
}

export interface SetVarsNode extends NodeBase {
  type: 'set_vars';
  assignments: { name: string; expr: string }[];
}

/** Both `loop` and `foreach` compile to a head node. */
export interface HeadNode extends NodeBase {
  type: 'loop' | 'foreach';
  mode: 'while' | 'until' | 'count' | 'for_each';
  /** The body starts at these targets of `iterate` or `loop`, which are not repeated in `edges`. */
  body: string[];
  condition?: string;
  count?: string;
  items_expr?: string;
  items?: Json[];
  as?: string;
  /** This is absent when the count or the items are the only bound. */
  max_iterations?: number;
  collect?: string;
  delay_seconds: number;
  width: number;
  /** A foreach's `skip` and `collect` are both `continue`. */
  on_failure: 'fail' | 'continue' | 'break';
  failure_policy: 'drain' | 'cancel' | 'continue';
  /** This is false under `on_item_error: skip`. */
  keeps_errors: boolean;
  max_failures?: number;
  /** This is set when an edge from the body, at any depth, or `on_body_failure: break` can end the loop early. */
  can_break: boolean;
  /** Every path through the body has at least this many nodes, `loop_end` included. A nested head counts as 1. */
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
  /** The duration is a number of seconds, or a template for one. A wait has either this or `until`. */
  duration?: number | string;
  /** This is a template for a time. */
  until?: string;
  data: Json;
}

export interface ApprovalNode extends NodeBase {
  type: 'approval';
  prompt: string;
  timeout_seconds?: number;
  approvers?: string[];
  payload_schema?: JsonObject;
  notify?: PlanCall;
}

export interface WaitEventNode extends NodeBase {
  type: 'wait_event';
  event: string;
  /** The correlation is a template. */
  correlation: string;
  timeout_seconds?: number;
}

export interface SubflowNode extends NodeBase {
  type: 'subflow';
  /** The flow is a key of the bundle's `plans`. */
  flow: string;
  params: JsonObject;
}

export interface EndNode extends NodeBase {
  type: 'end';
  outcome: string;
  /** The run fails with this template as its message. */
  fail?: string;
}

export interface FailNode extends NodeBase {
  type: 'fail';
  /** The message is a template. */
  message: string;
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
  | EndNode
  | FailNode;
