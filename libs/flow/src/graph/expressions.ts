import type { Reference } from '#libs/expression';
import { getKey, quote } from '#libs/json';
import { below, listOf, type Report, type Spot } from '../diagnostic.js';
import { analyse, FAULTS_IN_TEXT_MAX } from '../lint.js';
import { ROOTS } from '../scope.js';
import { textsOf, type Site } from '../schema/reader.js';
import type { Graph, Region, Vertex } from './graph.js';
import { aliasOf, iterationNamesIn } from './iterations.js';

type Problem = [code: 'unknown_node' | 'out_of_scope' | 'banned_helper' | 'bad_expression', message: string];

const ENDED_RUN = ['id', 'status', 'outcome', 'outputs', 'error'];
const CARRY_OUT = 'To use the value after the loop, carry it out with collect or a variable.';

/** Checks that each expression and template parses, and reads only the names that are in its scope. */
export class ExpressionChecker {
  readsPrevious = false;
  private readonly aliases = new Map<string, Vertex>();

  constructor(
    private readonly graph: Graph,
    private readonly root: Region,
    private readonly report: Report,
  ) {}

  check(): void {
    for (const vertex of this.graph.vertices.values()) {
      this.checkAlias(vertex);
      this.checkWrites(vertex);
    }
    for (const site of this.graph.sites) for (const [source, spot] of textsOf(site)) this.checkText(source, spot, site);
  }

  private checkAlias(vertex: Vertex): void {
    const name = aliasOf(vertex);
    if (name === undefined) return;
    this.aliases.set(name, vertex);
    // An alias can hide only a root name. A node is still reachable as `steps.ID`, and a function by being called.
    if (!ROOTS.includes(name)) return;
    const message = `${quote(name)} would hide the built-in name ${name}. Choose another.`;
    this.report.error('out_of_scope', below(vertex, 'as'), message);
  }

  private checkWrites(vertex: Vertex): void {
    if (vertex.fields?.type !== 'set_vars') return;
    const wide = vertex.region?.stack.find(({ head }) => widthOf(head) > 1)?.head;
    const { state } = this.graph.settings;
    if (wide === undefined || state === undefined) return;
    for (const [index, assignment] of (vertex.fields.assignments ?? []).entries()) {
      const name = assignment?.name;
      if (name === undefined || (getKey(state, name) ?? { reducer: 'replace' }).reducer !== 'replace') continue;
      const problem = `If two parallel iterations of ${quote(wide.node)} write ${quote(name)}, the run fails.`;
      const fix = 'Give it a reducer such as last, add or append under "state".';
      this.report.warn('write_conflict', below(vertex, 'assignments', index, 'name'), `${problem} ${fix}`);
    }
  }

  private checkText(source: string, { node, path, within = 0 }: Spot, site: Site): void {
    const at = (offset: number): Spot => ({ node, path, within: within + offset });
    const { faults, analysis } = analyse(source, site);
    const said = new Set<string>();
    const say = (offset: number, problem: Problem | undefined): void => {
      if (problem === undefined || said.has(problem[1]) || said.size === FAULTS_IN_TEXT_MAX) return;
      said.add(problem[1]);
      this.report.error(problem[0], at(offset), problem[1]);
    };
    for (const { code, message, offset } of faults) say(offset, [code, message]);
    for (const reference of analysis?.references ?? []) {
      if (reference.root === 'run' && (reference.path[0] ?? 'previous') === 'previous') this.readsPrevious = true;
      say(reference.offset, site.before ? this.earlyProblemWith(reference, site) : this.problemWith(reference, site));
    }
  }

  /** Checks a reference in an expression that is evaluated before the run exists. */
  private earlyProblemWith({ root, path: [id] }: Reference, { before, path }: Site): Problem | undefined {
    if (before === 'delivery') {
      if (root === 'start') return;
      return ['out_of_scope', `A webhook reads only the request, as in start.body.id, and not ${quote(root)}.`];
    }
    if (before === 'reply') return this.replyProblemWith(root, id);
    const node = root === 'steps' ? id : ROOTS.includes(root) ? undefined : root;
    if (root === 'inputs' || root === 'vars' || this.graph.vertices.get(node ?? '')?.type === 'start') return;
    const subject = path[0] === 'concurrency' ? 'The concurrency key' : quote(path.join('.'));
    const problem = `${subject} is worked out before the run begins, so it cannot read ${quote(node ?? root)}.`;
    return ['out_of_scope', `${problem} ${this.hint(root) ?? 'Use inputs, vars or the start node.'}`];
  }

  private replyProblemWith(root: string, key: string | undefined): Problem | undefined {
    const outputs = Object.keys(this.graph.settings.outputs ?? {});
    if (root === 'outputs' && key !== undefined && !outputs.includes(key)) {
      const fix = this.report.suggest(key, outputs, 'Add it under "outputs".');
      return ['out_of_scope', `The flow has no output ${quote(key)}. ${fix}`];
    }
    if (root === 'run' ? ENDED_RUN.includes(key ?? 'id') : ['outputs', 'inputs', 'start'].includes(root)) return;
    const readable = `outputs, inputs, start and ${listOf(ENDED_RUN.map((name) => `run.${name}`))}`;
    const name = quote(root === 'run' ? `run.${key}` : root);
    return [
      'out_of_scope',
      `A reply reads only ${readable}, and not ${name}. Make the value one of the flow's outputs.`,
    ];
  }

  private problemWith({ root, path: [id] }: Reference, site: Site): Problem | undefined {
    const { vertices, parked } = this.graph;
    const named = ROOTS.includes(root) ? (root === 'steps' || root === 'loops') && id : !this.aliases.has(root) && root;
    if (named && parked.has(named)) return ['unknown_node', `${quote(named)} is parked, so it has no result to read.`];
    if ((root === 'steps' || root === 'loops') && id !== undefined && !isReadable(vertices.get(id))) {
      const fix = this.report.suggest(id, this.ids(), 'Use the id of a node.');
      return ['unknown_node', `${quote(`${root}.${id}`)} names no node. ${fix}`];
    }
    if (root === 'loops' && id !== undefined) {
      const head = vertices.get(id)!;
      if (head.type === undefined || this.sees(site, `loops.${id}`)) return;
      const fix = head.isHead ? `Its results are in steps.${id}.output.` : `Use steps.${id}.`;
      return ['out_of_scope', `${quote(`loops.${id}`)} exists only in the body of a loop of that id. ${fix}`];
    }
    if (root === 'loop' || root === 'loops') {
      if (this.sees(site, 'loop')) return;
      const fix = `Make this node part of the body. ${CARRY_OUT}`;
      return [
        'out_of_scope',
        `"${root}" exists only in a loop's body, but this field is evaluated outside any loop. ${fix}`,
      ];
    }
    if (ROOTS.includes(root) || isReadable(vertices.get(root))) return;
    const owner = this.aliases.get(root);
    if (owner === undefined) {
      const fix = this.report.suggest(root, this.names(), `Start from ${listOf(ROOTS)} or a node's id.`);
      return ['out_of_scope', `There is nothing named ${quote(root)}. ${this.hint(root) ?? fix}`];
    }
    if (this.sees(site, root)) return;
    if (owner.type === 'loop') {
      return ['out_of_scope', `${quote(root)} exists only in the body of ${quote(owner.node)}. ${CARRY_OUT}`];
    }
    const fix = `In a nested body, use loops.${owner.node}.item.`;
    return ['out_of_scope', `${quote(root)} exists only directly in the body of ${quote(owner.node)}. ${fix}`];
  }

  /** Tells whether an iteration's name is in scope at a site. If other faults leave the region unsure, it says yes. */
  private sees(site: Site, name: string): boolean {
    const test = (region: Region): boolean => iterationNamesIn(region).has(name);
    if (site.path[0] === 'outputs') return test(this.root);
    const vertex = this.graph.vertices.get(site.node ?? '');
    if (vertex === undefined || vertex.path[1] !== site.path[1]) return true;
    const region = site.inside ? vertex.body : vertex.region;
    if (region === undefined || test(region)) return true;
    // A mistake in a node's own edge to the loop_end makes the node look like the target of a break.
    if (vertex.hasUnknownPaths && vertex.incoming.some(({ from }) => from.region !== region)) return true;
    return [vertex, ...region.stack.map(({ head }) => head)].some(
      (other) => other?.secondRegion && test(other.secondRegion),
    );
  }

  private *names(): Iterable<string> {
    yield* ROOTS;
    yield* this.aliases.keys();
    yield* this.ids();
  }

  private *ids(): Iterable<string> {
    for (const vertex of this.graph.vertices.values()) if (isReadable(vertex)) yield vertex.node;
  }

  /** Suggests the full path of a name that exists under another root. */
  private hint(name: string): string | undefined {
    const { inputs = {}, state = {} } = this.graph.settings;
    if (Object.hasOwn(inputs, name)) return `Did you mean inputs.${name}?`;
    if (Object.hasOwn(state, name)) return `Did you mean run.vars.${name}?`;
    return name === 'item' || name === 'index' ? `Did you mean loop.${name}?` : undefined;
  }
}

/** Of the nodes that the compiler adds, only the start has anything to read. */
function isReadable(vertex: Vertex | undefined): boolean {
  return vertex !== undefined && (vertex.addedFor === undefined || vertex.type === 'start');
}

function widthOf(head: Vertex | undefined): number {
  const fields = head?.fields;
  return fields?.type === 'loop' || fields?.type === 'foreach' ? (fields.max_parallel_iterations ?? 1) : 1;
}
