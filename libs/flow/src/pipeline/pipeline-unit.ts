import type * as z from 'zod/mini';
import { isJsonObject, quote, type Json } from '#libs/json';
import { recordOf, TEXT, UNKNOWN, type Shape } from '../checks/shape.js';
import { below, listOf, WHOLE_FLOW, type Report, type Spot } from '../diagnostic.js';
import { UsedHandlers, type HandlerOptions } from '../handlers.js';
import { checkLabelCount } from '../labels.js';
import { analyse } from '../lint.js';
import { END, type Plan, type StageCondition, type StageEdge, type StepNode } from '../plan.js';
import { flowSchema, PIPELINE_STEPS_MAX, pipelineSchema } from '../schema/documents.js';
import { nodeSchema } from '../schema/node-types.js';
import { Reader, type Draft, type Site } from '../schema/reader.js';
import type { Compiled, Unit } from '../unit.js';
import { cyclesOf } from '../walks.js';
import { findMismatches } from './payload-types.js';
import { routesOf, type Route, type RoutedStep } from './routes.js';
import { executionsOf, worstCaseSteps } from './worst-case.js';

type Pipeline = z.output<ReturnType<typeof pipelineSchema>>;
type StageDraft = Draft<Pipeline['pipeline'][number]>;

/** Compiles a pipeline, which is a list of services with conditional edges. */
export class PipelineUnit implements Unit {
  readonly subflows = [];
  readonly outcomes = [];
  private readonly handlers: UsedHandlers;

  constructor(
    private readonly document: Json,
    private readonly defaultName: string,
    options: HandlerOptions,
    private readonly report: Report,
  ) {
    this.handlers = new UsedHandlers(options, report);
  }

  compile(): Compiled {
    const { report } = this;
    const reader = new Reader(report, idOf);
    const draft = reader.read(pipelineSchema(), this.document, WHOLE_FLOW)!;
    // The concurrency key and the labels are a pipeline's only templates.
    for (const site of reader.sites) this.checkTemplate(site);
    checkLabelCount(draft.labels, report);
    if (draft.pipeline === undefined) return { estimate: 0 };
    // A faulty limit or condition is missing from the draft, where it would look like an unbounded or certain edge.
    const faultyIds = new Set(report.diagnostics.map(({ node }) => node));
    const written = (this.document as { pipeline: Json[] }).pipeline;
    const ids = this.readIds(written);
    const known = new Set(ids);
    const steps = draft.pipeline.map((stage, index) => this.readStage(stage ?? {}, ids[index]!, index, known));
    const routes = routesOf(steps);

    const spotOf = (index: number, key: string): Spot => ({ node: ids[index]!, path: ['pipeline', index, key] });
    for (const { index, message } of findMismatches(steps, routes, this.handlers.declarations, draft.input?.type)) {
      report.error('type_mismatch', spotOf(index, 'service'), message);
    }
    const cycles = unboundedCycles(routes);
    for (const cycle of cycles.filter((indexes) => !indexes.some((index) => faultyIds.has(ids[index]!)))) {
      const problem = `The cycle through ${listOf(cycle.map((index) => ids[index]!))} could go on for ever.`;
      report.error('unbounded_cycle', spotOf(cycle.at(-1)!, 'next'), `${problem} Give one edge "max_iterations".`);
    }
    if (cycles.length > 0) return { estimate: 0 };

    const worst = worstCaseSteps(routes);
    const maxSteps = draft.options?.max_steps ?? Infinity;
    if (worst > maxSteps) {
      const fix = `Raise options.max_steps (to at most ${PIPELINE_STEPS_MAX}), or lower an edge's max_iterations.`;
      const message = `A run could take ${worst} steps, and max_steps is ${maxSteps}. ${fix}`;
      report.error('max_steps_exceeded', below(WHOLE_FLOW, 'options', 'max_steps'), message);
    }
    const plan = report.hasErrors ? undefined : this.plan(draft as Pipeline, steps, routes);
    return { estimate: worst, worst_case_steps: worst, plan };
  }

  private readIds(written: Json[]): string[] {
    const seen = new Set<string>();
    return written.map((stage, index) => {
      const id = idOf(stage);
      if (id === null) return `step ${index + 1}`;
      const spot = { node: id, path: ['pipeline', index, 'id'] };
      if (id === 'end' || id === END || id.includes('#')) {
        const problem = id.includes('#')
          ? 'An id cannot hold "#", which numbers the repeats of a step'
          : `"${id}" is reserved for ending the run`;
        this.report.error('schema', spot, `${problem}. Give this step another "id".`);
      } else if (seen.has(id)) {
        this.report.error(
          'duplicate_id',
          spot,
          `An earlier step also has the id ${quote(id)}. Give each its own "id".`,
        );
      }
      seen.add(id);
      return id;
    });
  }

  private readStage(stage: StageDraft, id: string, index: number, ids: ReadonlySet<string>): RoutedStep {
    const spot = { node: id, path: ['pipeline', index] };
    if (stage.service !== undefined) {
      this.handlers.useWithAll(stage.service, stage.params && { ...stage.params, payload: {} }, below(spot, 'service'));
    }
    this.checkCondition(stage.stop_if, below(spot, 'stop_if'));
    const next: StageEdge[] = [];
    for (const [place, edge] of (stage.next ?? []).entries()) {
      this.checkCondition(edge?.when, below(spot, 'next', place, 'when'));
      if (edge?.goto === undefined) continue;
      const { when = null, goto, max_iterations, on_max = 'skip' } = edge;
      const target = goto === 'end' ? END : goto;
      if (target !== END && !ids.has(target)) {
        const fix = this.report.suggest(goto, ids, 'Use the id of a step, or "end".');
        this.report.error('unknown_node', below(spot, 'next', place, 'goto'), `${quote(goto)} is not a step. ${fix}`);
      }
      next.push({ when, goto, target, max_iterations, on_max });
    }
    return { id, handler: stage.service ?? '', stage: { stop_if: stage.stop_if, next } };
  }

  private checkTemplate(site: Site): void {
    const { faults, analysis } = analyse(site.value as string, site);
    const at = (offset: number): Spot => ({ node: null, path: site.path, within: offset });
    const [fault] = faults;
    if (fault) this.report.error(fault.code, at(fault.offset), fault.message);
    const stray = analysis?.references.find(({ root }) => root !== 'inputs' && root !== 'vars');
    if (stray === undefined) return;
    const subject = site.path[0] === 'labels' ? 'label' : 'concurrency key';
    const message = `A pipeline's ${subject} cannot read ${quote(stray.root)}. Use inputs, which is the first payload, or vars.`;
    this.report.error('out_of_scope', at(stray.offset), message);
  }

  private checkCondition(condition: StageCondition | undefined, spot: Spot): void {
    if (condition === undefined || (condition.path === undefined) === (condition.equals === undefined)) return;
    this.report.error('schema', spot, '"path" and "equals" go together. Give both or neither.');
  }

  outputs(): Shape {
    return recordOf({ payload: recordOf({ type: TEXT, value: UNKNOWN }, { rest: () => UNKNOWN }), results: UNKNOWN });
  }

  private plan(pipeline: Pipeline, steps: RoutedStep[], routes: Route[][]): Plan {
    // A setting that a pipeline cannot express gets the default of a graph flow.
    const defaults = new Reader(this.report);
    const flow = defaults.read(flowSchema(), { nodes: [] }, WHOLE_FLOW)!;
    const step = defaults.read(nodeSchema('step'), { id: 'a', type: 'step', handler: 'a' }, WHOLE_FLOW) as StepNode;
    const nodes = steps.map((routed, index): StepNode => ({
      ...step,
      ...routed,
      params: pipeline.pipeline[index]!.params,
      owner: null,
      trigger_limit: 0,
      edges: { success: [steps[index + 1]?.id ?? END] },
      open_params: [],
      data_edges: [],
    }));
    let credits = 0;
    for (const [index, times] of executionsOf(routes))
      credits += times * this.handlers.pricePerCall(steps[index]!.handler);
    return {
      name: pipeline.name ?? this.defaultName,
      description: pipeline.description,
      retention_days: pipeline.retention_days,
      entry: steps[0]!.id,
      nodes,
      inputs: null,
      parameter_inputs: {},
      state: {},
      outputs: {},
      budget: pipeline.options.max_steps,
      max_parallelism: flow.max_parallelism!,
      max_ms: pipeline.options.max_ms,
      max_credits: pipeline.max_credits,
      estimated_credits: credits || undefined,
      concurrency: pipeline.concurrency,
      labels: pipeline.labels,
      missing_values: flow.missing_values!,
      reads_previous: false,
      handlers: this.handlers.declarations,
      pipeline: { input: pipeline.input },
    };
  }
}

export function idOf(stage: Json): string | null {
  const id = isJsonObject(stage) ? (stage.id ?? stage.service) : undefined;
  return typeof id === 'string' ? id : null;
}

/** Finds the cycles that have no limit. Each is in written order, so its last step has an edge that points back. */
function unboundedCycles(routes: Route[][]): number[][] {
  const free = (index: number): number[] =>
    routes[index]!.filter(({ limit }) => limit === Infinity).map(({ to }) => to);
  return cyclesOf(routes.keys(), free).map((cycle) => cycle.sort((a, b) => a - b));
}
