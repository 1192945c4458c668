import { getKey, quote, setKey, type Json } from '#libs/json';
import { FlowShapes } from '../checks/flow-shapes.js';
import { checkMissingJoins } from '../checks/missing-joins.js';
import { checkParams } from '../checks/params.js';
import { checkReads } from '../checks/reads.js';
import { UNKNOWN, type Shape } from '../checks/shape.js';
import { checkWrittenNames } from '../checks/variables.js';
import { below, WHOLE_FLOW, type Report } from '../diagnostic.js';
import { UsedHandlers, type HandlerOptions } from '../handlers.js';
import { parameterInputName, typeProblem } from '../inputs.js';
import { checkLabelCount } from '../labels.js';
import type { InputType, Plan, PlanNode, Reducer } from '../plan.js';
import type { Child, Compiled, SubflowUse, Unit } from '../unit.js';
import { checkBreaks } from './breaks.js';
import { checkEstimate, estimateOf } from './budget.js';
import { checkCycles } from './cycles.js';
import { ExpressionChecker } from './expressions.js';
import { checkForks } from './forks.js';
import type { Graph, Settings, Vertex } from './graph.js';
import { checkLoopEntries } from './loop-entries.js';
import { checkMonitors } from './monitors.js';
import { findStarts, pairUp } from './pairing.js';
import { planNode } from './plan-nodes.js';
import { readEdges } from './read-edges.js';
import { readInputs } from './read-inputs.js';
import { readNodes } from './read-nodes.js';
import { findRegions } from './regions.js';
import { checkTriggerInputs } from './triggers.js';

/** Gives the type that a reducer needs its variable to hold. `max` and `min` may also start from null or text. */
function typeHeldBy(reducer: Reducer, initial: Json): InputType {
  if (reducer === 'max' || reducer === 'min') return initial === null || typeof initial === 'string' ? 'any' : 'number';
  if (reducer === 'append' || reducer === 'union') return 'array';
  return reducer === 'add' ? 'number' : reducer === 'merge' ? 'object' : 'any';
}

/** Compiles a flow of nodes and edges. */
export class GraphUnit implements Unit {
  readonly subflows: SubflowUse[] = [];
  readonly outcomes: string[] = [];
  private readonly graph: Graph;
  private readonly handlers: UsedHandlers;
  private shapes: FlowShapes | undefined;

  constructor(
    document: Json,
    private readonly defaultName: string,
    private readonly options: HandlerOptions,
    private readonly report: Report,
    /** Gives the entry of a nested flow that each node was added for, if the author did not write the node. */
    added: ReadonlyMap<string, string> = new Map(),
  ) {
    this.graph = readNodes(document, report);
    for (const vertex of this.graph.vertices.values()) vertex.addedFor = added.get(vertex.node);
    this.handlers = new UsedHandlers(options, report);
    for (const vertex of this.graph.vertices.values()) this.noteNames(vertex);
    const { on_failure } = this.graph.settings;
    if (on_failure !== undefined)
      this.subflows.push({ ...below(WHOLE_FLOW, 'on_failure'), name: on_failure, params: { run: '{{ run }}' } });
  }

  compile(children: ReadonlyMap<string, Child>): Compiled {
    const { graph, report } = this;
    const inputs = readInputs(graph.settings, report);
    this.checkInitials();
    checkLabelCount(graph.settings.labels, report);
    readEdges(graph, (vertex) => this.ownOutcomes(vertex, children), report);
    pairUp(graph, report);
    const starts = findStarts(graph, report);
    const regions = findRegions(graph, starts, report);
    for (const region of regions) {
      checkForks(region, report);
      checkMonitors(region, report);
      checkLoopEntries(region, report);
      checkCycles(region, report);
    }
    checkBreaks(regions, report);
    if (!report.hasErrors) for (const region of regions) checkMissingJoins(region, report);
    const expressions = new ExpressionChecker(graph, regions[0]!, report);
    expressions.check();
    this.shapes = new FlowShapes(graph, regions[0]!, { handlers: this.options.handlers, children, inputs });
    checkWrittenNames(graph, report);
    checkParams(graph, this.options.handlers, report);
    const estimate = checkEstimate(graph, regions, report);
    if (report.hasErrors) return { estimate };

    const settings = graph.settings as Settings;
    const nodes = [...graph.vertices.values()].map((vertex) => planNode(vertex, this.handlers, children));
    const credits = estimateOf(graph, regions, ({ fields }) =>
      fields?.type === 'step' ? this.handlers.pricePerCall(fields.handler) : 0,
    );
    const plan: Plan = {
      name: settings.name ?? this.defaultName,
      description: settings.description,
      retention_days: settings.retention_days,
      entry: starts[0]!.node,
      nodes,
      inputs: inputs ?? null,
      parameter_inputs: parameterInputsOf(nodes),
      state: settings.state,
      outputs: settings.outputs,
      budget: settings.max_total_node_executions,
      max_parallelism: settings.max_parallelism,
      max_vars_bytes: settings.max_vars_bytes,
      max_ms: settings.max_ms,
      on_failure: settings.on_failure && children.get(settings.on_failure)!.key,
      max_credits: settings.max_credits,
      estimated_credits: credits || undefined,
      concurrency: settings.concurrency ?? defaultConcurrency(nodes),
      labels: settings.labels,
      missing_values: settings.missing_values,
      reads_previous: expressions.readsPrevious,
      handlers: this.handlers.declarations,
    };
    checkTriggerInputs(plan, starts[0]!, report);
    return { estimate, plan };
  }

  checkReads(): void {
    if (this.shapes) checkReads(this.graph, this.shapes, this.report);
  }

  outputs(): Shape {
    return this.shapes?.outputs() ?? UNKNOWN;
  }

  /** Notes what a node names outside this flow: handlers, a child, or an outcome for the parent. */
  private noteNames(vertex: Vertex): void {
    const { fields } = vertex;
    if (fields?.type === 'step' && fields.handler !== undefined) {
      this.handlers.use(fields.handler, below(vertex, 'handler'));
    } else if (fields?.type === 'subflow' && fields.flow !== undefined) {
      this.subflows.push({ node: vertex.node, path: vertex.path, name: fields.flow, params: fields.params });
    } else if (fields?.type === 'end' && fields.outcome !== undefined && fields.outcome !== 'ok') {
      this.outcomes.push(fields.outcome);
    }
    const [key, call] =
      fields?.type === 'step'
        ? ['compensate', fields.compensate]
        : ['notify', fields?.type === 'approval' ? fields.notify : undefined];
    if (call?.handler !== undefined) this.handlers.useWithAll(call.handler, call.params, below(vertex, key, 'handler'));
  }

  private ownOutcomes({ fields }: Vertex, children: ReadonlyMap<string, Child>): readonly string[] | undefined {
    if (fields?.type === 'step') return this.handlers.get(fields.handler)?.outcomes;
    return fields?.type === 'subflow' ? children.get(fields.flow ?? '')?.outcomes : [];
  }

  private checkInitials(): void {
    for (const [name, variable] of Object.entries(this.graph.settings.state ?? {})) {
      if (variable?.reducer === undefined || variable.initial === undefined) continue;
      const { reducer, initial } = variable;
      const problem = typeProblem(typeHeldBy(reducer, initial), initial);
      if (problem === undefined) continue;
      const message = `With the reducer ${reducer}, the initial value of ${quote(name)} ${problem}. Change it, or leave it out.`;
      this.report.error('schema', below(WHOLE_FLOW, 'state', name, 'initial'), message);
    }
  }
}

/** A scheduled flow runs one at a time. A tick may be skipped, since another follows, but a delivery would be lost. */
function defaultConcurrency(nodes: PlanNode[]): Plan['concurrency'] {
  const start = nodes.find((node) => node.type === 'start');
  if (start?.trigger !== 'schedule') return undefined;
  const queues_ticks = start.schedules?.[1] && true;
  return { key: '', limit: 1, on_limit: 'skip', queues_deliveries: start.webhook && true, queues_ticks };
}

function parameterInputsOf(nodes: PlanNode[]): Plan['parameter_inputs'] {
  const inputs: Plan['parameter_inputs'] = {};
  for (const node of nodes) {
    if (node.type !== 'step') continue;
    for (const param of node.open_params) {
      const name = parameterInputName(node.id, param);
      const isFed = node.data_edges.some(({ input }) => input === param);
      setKey(inputs, name, { required: !isFed || getKey(inputs, name)?.required === true });
    }
  }
  return inputs;
}
