import { quote } from '#libs/json';
import type { Report, Spot } from '../diagnostic.js';
import type { Graph, Vertex } from '../graph/graph.js';
import { modeOf } from '../graph/iterations.js';
import { FAULTS_IN_TEXT_MAX } from '../lint.js';
import { textsOf, type Site } from '../schema/reader.js';
import { ROOTS } from '../scope.js';
import type { FlowShapes } from './flow-shapes.js';
import { describeLack, type Lack } from './lacks.js';
import { REQUEST } from './node-outputs.js';
import type { Place } from './order.js';
import { Reading, type NameRead } from './reading.js';
import { fieldOf, itemOf, UNKNOWN, type Shape } from './shape.js';
import { whyNotOnFirstPass, whyTooEarly } from './too-early.js';

/** The value of one of these fields decides whether other nodes run. */
const CONDITIONS = ['when', 'condition', 'value_expr'];

interface Finding {
  lack: Lack;
  spot: Spot;
  /** The flow copes if the value is undefined. */
  isGuarded: boolean;
}

/** Checks that each field that a flow reads can exist, and that each node that it reads can have run. */
export function checkReads(graph: Graph, shapes: FlowShapes, report: Report): void {
  new ReadChecker(graph, shapes, report).check();
}

class ReadChecker {
  private readonly findings: Finding[] = [];
  /** Some node's condition asks whether these fields exist, so other nodes that read them may never be reached. */
  private readonly tested = new Set<string>();
  private readonly allowsMissing: boolean;

  constructor(
    private readonly graph: Graph,
    private readonly shapes: FlowShapes,
    private readonly report: Report,
  ) {
    this.allowsMissing = graph.settings.missing_values === 'empty';
  }

  check(): void {
    const { graph, report } = this;
    for (const site of graph.sites) {
      const vertex = graph.vertices.get(site.node ?? '');
      // A node whose id is missing or repeated has no vertex of its own.
      if (site.path[0] === 'nodes' && vertex?.path[1] !== site.path[1]) continue;
      for (const [source, spot] of textsOf(site)) this.checkText(source, spot, site, vertex);
    }
    for (const vertex of graph.vertices.values()) this.checkDataEdges(vertex);
    for (const { lack, spot, isGuarded } of this.findings) {
      const message = report.isFull ? undefined : describeLack(lack, report);
      const isSure = lack.isCertain && !isGuarded && !this.tested.has(lack.name);
      if (message) report.errorIfSure(isSure, 'unknown_field', spot, message);
    }
  }

  private checkText(source: string, { node, path, within = 0 }: Spot, site: Site, vertex: Vertex | undefined): void {
    const { shapes } = this;
    const at = (offset: number): Spot => ({ node, path, within: within + offset });
    const place = site.before ? undefined : shapes.placeOf(vertex, site.inside);
    const field = site.path[2];
    const shapeOf = (name: string): Shape => {
      if (site.before === 'delivery') return name === 'start' ? REQUEST : UNKNOWN;
      // A webhook's reply has names of its own.
      if (site.before === 'reply' && name !== 'inputs') return UNKNOWN;
      return shapes.ofName(name, place, field === 'retry' ? vertex : undefined);
    };
    const isCondition = vertex !== undefined && CONDITIONS.includes(String(site.path.at(-1)));
    const reading = new Reading(source, shapeOf).read(site.holds, { isCondition });

    if (isCondition) for (const name of reading.tested) this.tested.add(name);
    const said = new Set<string>();
    const isNew = (key: string): boolean => said.size < FAULTS_IN_TEXT_MAX && said.size < said.add(key).size;
    for (const lack of reading.lacks) {
      const isGuarded = this.allowsMissing || lack.isGuarded || (lack.isConditional && reading.tested.has(lack.name));
      if (!isNew(`${lack.subject} ${lack.name} ${Boolean(isGuarded)}`)) continue;
      this.findings.push({ lack, spot: at(lack.offset), isGuarded: Boolean(isGuarded) });
    }
    for (const read of place ? reading.names : []) {
      const target = this.targetOf(read, place!);
      // A step's compensation and its `retry.when` are evaluated after its call.
      if (target === undefined || (target === vertex && (field === 'compensate' || field === 'retry'))) continue;
      const isFirstPass =
        field === 'condition' && modeOf(vertex!) === 'while' && !read.isGuarded && !read.isConditional;
      const reason = whyTooEarly(target, place!) ?? (isFirstPass ? whyNotOnFirstPass(target, vertex!) : undefined);
      if (reason && isNew(reason)) this.report.warn('not_yet_run', at(read.offset), reason);
    }
  }

  private targetOf({ root, key }: NameRead, place: Place): Vertex | undefined {
    if (root === 'steps') return this.graph.vertices.get(key ?? '');
    return ROOTS.includes(root) ? undefined : this.shapes.nodeNamed(root, place);
  }

  private checkDataEdges(vertex: Vertex): void {
    const { fields, dataEdges } = vertex;
    if (fields?.type !== 'step' || dataEdges.length === 0) return;
    const place = this.shapes.placeOf(vertex);
    const feeds = new Map<string, number>();
    for (const { input } of dataEdges) feeds.set(input, (feeds.get(input) ?? 0) + 1);
    for (const { from, output, input, spot } of dataEdges) {
      const source = this.graph.vertices.get(from);
      if (source === undefined) continue;
      const reason = place && whyTooEarly(source, place);
      if (reason) this.report.warn('not_yet_run', spot, reason);
      const lack = lackOnPath(this.shapes.ofOutput(source, place), from, output);
      const hasFallback = feeds.get(input)! > 1 || Object.hasOwn(fields.params ?? {}, input);
      const isGuarded = this.allowsMissing || hasFallback || this.shapes.isRequired(fields.handler, input) || !!reason;
      if (lack) this.findings.push({ lack, spot, isGuarded });
    }
  }
}

function lackOnPath(start: Shape, root: string, keys: readonly string[]): Lack | undefined {
  let shape = start;
  for (const [index, name] of keys.entries()) {
    const { shape: next, lack } = /^\d+$/.test(name) ? { shape: itemOf(shape), lack: undefined } : fieldOf(shape, name);
    if (lack)
      return { subject: quote([root, ...keys.slice(0, index)].join('.')), shape, name, isCertain: lack === 'certain' };
    shape = next;
  }
  return undefined;
}
