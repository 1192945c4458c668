import { nearest } from '#libs/expression';
import {
  BigInteger,
  copyJson,
  isContainer,
  isJsonObject,
  MIB,
  quote,
  setKey,
  type Json,
  type JsonObject,
} from '#libs/json';
import { UNKNOWN, type Shape } from './checks/shape.js';
import { below, Report, WHOLE_FLOW, type Diagnostic } from './diagnostic.js';
import { GraphUnit } from './graph/graph-unit.js';
import type { HandlerOptions } from './handlers.js';
import { inputProblems, withDefaults } from './inputs.js';
import { isNested } from './nested/expand.js';
import { NestedUnit } from './nested/nested-unit.js';
import { PipelineUnit } from './pipeline/pipeline-unit.js';
import type { Plan, PlanBundle } from './plan.js';
import type { UpcomingTicks } from './schedules.js';
import { shown } from './schema/reader.js';
import { YAML_MAX } from './text/limits.js';
import { parseData } from './text/parse-data.js';
import type { Child, Compiled, Unit } from './unit.js';

export interface FoundFlow {
  /** The flow has this key in the bundle. One flow must always get the same key. */
  key: string;
  source: string | object;
  file?: string;
  stored?: boolean;
}

export interface CompileOptions extends HandlerOptions {
  /** A flow without a `name` of its own gets this one. */
  name?: string;
  file?: string;
  /** A server has stored this text. Errors that refuse only new commits are then warnings. */
  stored?: boolean;
  /** `from` is the key of the flow that names the subflow, or undefined for the entry. */
  findFlow?: (name: string, from: string | undefined) => FoundFlow | undefined;
}

export interface Compilation {
  ok: boolean;
  /** The entry flow's diagnostics come first, in source order, and then each subflow's. */
  diagnostics: Diagnostic[];
  estimate: number;
  /** Only a pipeline has this figure. */
  worst_case_steps?: number;
  /** Compiling reads no clock, so only whoever validates a scheduled flow for its author adds these. */
  schedules?: UpcomingTicks[];
  /** There is a bundle only when `ok` is true. */
  bundle?: PlanBundle;
}

interface FlowFile {
  report: Report;
  /** There is no unit if the source is not a mapping in YAML or JSON. */
  unit?: Unit;
  children: Map<string, Child>;
  compiled?: Compiled;
}

const FLOWS_MAX = 1000;

/** Validates a flow and every subflow that it can reach, and compiles them if none has an error. */
export function compileFlow(source: string | object, options: CompileOptions = {}): Compilation {
  const entry = readFile({ ...options, source }, options.name ?? 'flow', options);
  const files = new Map<string | undefined, FlowFile>([[undefined, entry]]);
  for (const [key, file] of files) findChildren(file, key, files, options);
  for (const file of files.values()) file.compiled = file.unit?.compile(file.children);
  for (const file of files.values()) file.unit?.checkReads?.();
  for (const file of files.values()) checkChildInputs(file, files);

  const all = [...files.values()];
  const { plan, ...figures } = entry.compiled ?? { estimate: 0 };
  const ok = all.every(({ report }) => !report.hasErrors);
  const diagnostics = withoutRepeats(all.map(({ report }) => report.sorted()));
  return ok ? { ok, diagnostics, ...figures, bundle: bundleOf(plan!, files) } : { ok, diagnostics, ...figures };
}

function readFile({ source, file, stored }: Omit<FoundFlow, 'key'>, name: string, options: HandlerOptions): FlowFile {
  const read = readSource(source, file);
  const report = new Report('locate' in read ? read.locate : undefined, file, stored);
  const children = new Map<string, Child>();
  if ('problem' in read) report.error('syntax', WHOLE_FLOW, read.problem);
  if ('diagnostics' in read) report.adopt(read.diagnostics);
  if (!('value' in read)) return { report, children };
  if (!isJsonObject(read.value)) {
    const fix = Array.isArray(read.value) ? 'Put its entries under "do".' : 'Give it "do", with a list of entries.';
    report.error('schema', WHOLE_FLOW, `A flow must be a mapping, but this is ${shown(read.value)}. ${fix}`);
    return { report, children };
  }
  return { report, children, unit: unitOf(read.value, name, options, report) };
}

function unitOf(document: Json, ...rest: [name: string, options: HandlerOptions, report: Report]): Unit {
  if (isPipeline(document)) return new PipelineUnit(document, ...rest);
  return isNested(document) ? new NestedUnit(document, ...rest) : new GraphUnit(document, ...rest);
}

/** A misspelt `pipeline` key counts too, so that the misspelling is what gets reported. */
export function isPipeline(document: Json): boolean {
  if (!isJsonObject(document)) return false;
  return 'pipeline' in document || (!('nodes' in document) && nearest('pipeline', Object.keys(document)) !== undefined);
}

function readSource(source: string | object, file: string | undefined): ReturnType<typeof parseData | typeof copyJson> {
  if (typeof source !== 'string') return copyJson(source);
  if (source.length <= YAML_MAX) return parseData(source, file);
  return { problem: `A flow may be at most ${YAML_MAX / MIB} MiB. Pass data as inputs, or split it into subflows.` };
}

function findChildren(
  { unit, report, children }: FlowFile,
  from: string | undefined,
  files: Map<string | undefined, FlowFile>,
  options: CompileOptions,
): void {
  for (const use of unit?.subflows ?? []) {
    if (children.has(use.name)) continue;
    const found = options.findFlow?.(use.name, from);
    const spot = use.node === null ? use : below(use, 'flow');
    if (found === undefined) {
      report.error('unknown_flow', spot, `There is no flow ${quote(use.name)}. Check the name, or add that flow.`);
    } else if (!files.has(found.key) && files.size > FLOWS_MAX) {
      report.error('schema', spot, `A flow may reach at most ${FLOWS_MAX} subflows. Merge some of them.`);
    } else {
      const child = files.get(found.key) ?? readFile({ ...found, file: found.file ?? found.key }, use.name, options);
      files.set(found.key, child);
      const outputs = (): Shape => child.unit?.outputs() ?? UNKNOWN;
      children.set(use.name, { key: found.key, outcomes: child.unit?.outcomes, outputs });
    }
  }
}

/** A refused child only fails its node, which an edge may handle, so that is a warning. Nothing handles a refused `on_failure`. */
function checkChildInputs({ unit, report, children }: FlowFile, files: Map<string | undefined, FlowFile>): void {
  for (const use of unit?.subflows ?? []) {
    const child = children.get(use.name);
    const plan = child && files.get(child.key)!.compiled?.plan;
    if (plan === undefined || use.params === undefined) continue;
    for (const problem of inputProblems(plan, withDefaults(plan, { ...use.params }), report, 'templates')) {
      if (use.node === null) {
        report.error(
          'invalid_input',
          use,
          `${quote(use.name)} must take the input "run", and need no other. ${problem}`,
        );
        continue;
      }
      const message = `${quote(use.name)} will refuse these params, and this node will fail. ${problem}`;
      report.add('warning', 'invalid_input', below(use, 'params'), message);
    }
  }
}

/** A flow that names itself is read twice, as the entry and as a child. */
function withoutRepeats([own, ...others]: Diagnostic[][]): Diagnostic[] {
  if (others.length === 0) return own!;
  const said = new Set(own!.map((diagnostic) => JSON.stringify(diagnostic)));
  return [...own!, ...others.flat().filter((diagnostic) => !said.has(JSON.stringify(diagnostic)))];
}

function bundleOf(entryPlan: Plan, files: Map<string | undefined, FlowFile>): PlanBundle {
  // A subflow may have the entry's name without being the entry.
  let entry = entryPlan.name;
  while (files.has(entry)) entry += '#entry';
  const plans: PlanBundle['plans'] = {};
  for (const [key, { compiled }] of files) setKey(plans, key ?? entry, compiled!.plan!);
  // The round trip gives the bundle its stored form: no undefined fields, and no parts shared by aliases or defaults.
  const bundle = { entry, plans };
  return withBigIntegersOf(bundle, JSON.parse(JSON.stringify(bundle)) as Json) as unknown as PlanBundle;
}

/** Puts back into a copy the big integers that `JSON.stringify` wrote as text. */
function withBigIntegersOf(original: unknown, copy: Json): Json {
  if (original instanceof BigInteger) return original;
  if (!isContainer(copy)) return copy;
  for (const [key, item] of Object.entries(copy)) {
    setKey(copy as JsonObject, key, withBigIntegersOf((original as JsonObject)[key], item));
  }
  return copy;
}
