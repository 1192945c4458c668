import { listOf as inWords } from '../diagnostic.js';
import type { Graph, NodeDraft, Region, Vertex } from '../graph/graph.js';
import { aliasOf, iterationNamesIn } from '../graph/iterations.js';
import { literalItems } from '../graph/node-rules.js';
import type { HandlerOptions } from '../handlers.js';
import { lazy } from '../lazy.js';
import type { PlanInput } from '../plan.js';
import { RUN } from '../scope.js';
import type { Child } from '../unit.js';
import { seesOnlySuccess } from './failures.js';
import { shapeOfInputs } from './input-shapes.js';
import { iterationOf, outputOf, resultOf, type OutputParts } from './node-outputs.js';
import type { Place } from './order.js';
import { Reading } from './reading.js';
import { shapeOfSchema } from './schema-shape.js';
import {
  deferred,
  fieldOf,
  guess,
  itemOf,
  mappingOf,
  only,
  recordOf,
  shapeOfValues,
  UNKNOWN,
  type Shape,
} from './shape.js';
import { shapeOfVariables } from './variables.js';

interface Outside extends Pick<HandlerOptions, 'handlers'> {
  children: ReadonlyMap<string, Child>;
  inputs: Record<string, PlanInput> | undefined;
}

/** Knows the shapes of the names that one flow's expressions can read. Each is worked out when it is first needed. */
export class FlowShapes {
  /** Every node has its type and its place. Otherwise the flow has errors, and nothing that depends on places is known. */
  readonly isSound: boolean;
  private readonly aliases: ReadonlySet<string | undefined>;

  constructor(
    private readonly graph: Graph,
    private readonly root: Region,
    private readonly outside: Outside,
  ) {
    const vertices = [...graph.vertices.values()];
    this.isSound = vertices.every((one) => one.fields && one.region && !one.secondRegion && !one.hasUnknownPaths);
    this.aliases = new Set(vertices.map(aliasOf));
  }

  readonly outputs = deferred(() => {
    const { outputs } = this.graph.settings;
    if (outputs === undefined) return UNKNOWN;
    const fields = Object.entries(outputs).map(
      ([name, source]) => [name, deferred(() => this.ofExpression(source, { region: this.root }))] as const,
    );
    return mappingOf(fields, { advice: () => `That flow's outputs are ${inWords(Object.keys(outputs)) || 'none'}.` });
  });

  /** Gives the place where a node's field is evaluated. `inside` is for the fields that see a head's own iteration. */
  placeOf(vertex: Vertex | undefined, inside = false): Place | undefined {
    if (!this.isSound) return undefined;
    if (vertex === undefined) return { region: this.root };
    return inside ? vertex.body && { region: vertex.body } : { region: vertex.region!, vertex };
  }

  /** Gives the node that a bare name stands for, unless an item's name may hide it. */
  nodeNamed(name: string, place: Place | undefined): Vertex | undefined {
    const isHidden = place ? iterationNamesIn(place.region).has(name) : this.aliases.has(name);
    return isHidden ? undefined : this.graph.vertices.get(name);
  }

  /** `unsure` is a step whose output may be that of a failed attempt. */
  ofName(name: string, place: Place | undefined, unsure?: Vertex): Shape {
    const loopNamed = (key: string): Vertex | undefined => place && iterationNamesIn(place.region).get(key)?.head;
    const output = (vertex: Vertex): Shape => this.ofOutput(vertex, vertex === unsure ? undefined : place);
    switch (name) {
      case 'inputs':
        return this.inputs();
      case 'run':
        return this.run();
      case 'vars':
        return UNKNOWN;
      case 'steps':
        return byId(
          (id) => this.graph.vertices.get(id),
          (vertex) => resultOf(vertex.node, () => output(vertex)),
        );
      case 'loops':
        return byId((id) => loopNamed(`loops.${id}`), this.iteration);
      default: {
        const head = loopNamed(name);
        if (head) return name === 'loop' ? this.iteration(head) : this.parts.item(head);
        const vertex = name === 'loop' ? undefined : this.nodeNamed(name, place);
        return vertex ? output(vertex) : UNKNOWN;
      }
    }
  }

  ofOutput(vertex: Vertex, place: Place | undefined): Shape {
    const shape = this.output(vertex);
    if (vertex.fields?.type !== 'step' || shape.isGuess) return shape;
    const hasOwnOutcomes = this.outside.handlers!.get(vertex.fields.handler!)!.outcomes.length > 0;
    return place && seesOnlySuccess(vertex, hasOwnOutcomes, place) ? shape : guess(shape);
  }

  /** Tells whether a handler may require a parameter, which an input then fills if the flow does not. */
  isRequired(handler: string | undefined, param: string): boolean {
    return this.outside.handlers?.get(handler ?? '')?.required.includes(param) ?? true;
  }

  private readonly parts: OutputParts = {
    returns: (handler) => {
      const schema = this.outside.handlers?.get(handler)?.returns;
      return schema ? shapeOfSchema(schema) : UNKNOWN;
    },
    outputsOf: (flow) => this.outside.children.get(flow)?.outputs() ?? UNKNOWN,
    item: perNode((head) => {
      const { items, items_expr } = headFieldsOf(head);
      const written = literalItems(items);
      return written ? shapeOfValues(written) : itemOf(this.ofExpression(items_expr, this.placeOf(head)));
    }),
    collected: perNode((head) => this.ofExpression(headFieldsOf(head).collect, this.placeOf(head, true))),
  };

  private readonly output = perNode((vertex) => outputOf(vertex, this.parts));
  private readonly iteration = perNode((head) => (head.hasValidFields ? iterationOf(head, this.parts) : UNKNOWN));

  private readonly inputs = lazy(() => shapeOfInputs(this.graph, this.outside.inputs, this.outside.handlers));

  private readonly run = lazy(() => {
    const vars = shapeOfVariables(this.graph, (vertex, expr) => this.ofExpression(expr, this.placeOf(vertex)));
    const advice = (name: string): string | undefined =>
      fieldOf(vars, name).lack || vars.isGuess ? undefined : `Did you mean run.vars.${name}?`;
    // An earlier version of the flow may have had other outputs.
    const previous = (): Shape => guess(this.outputs());
    const fields = Object.fromEntries(Object.keys(RUN).map((key) => [key, UNKNOWN]));
    return recordOf({ ...fields, vars, previous }, { advice });
  });

  private ofExpression(source: string | undefined, place: Place | undefined): Shape {
    if (source === undefined) return UNKNOWN;
    return new Reading(source, (name) => this.ofName(name, place)).read('expression').shape;
  }
}

function headFieldsOf({ fields }: Vertex): Pick<NodeDraft<'foreach'>, 'items' | 'items_expr' | 'collect'> {
  return fields?.type === 'loop' || fields?.type === 'foreach' ? fields : {};
}

/** Gives the shape of `steps` or `loops`. A wrong id is reported with the names that are out of scope. */
function byId(find: (id: string) => Vertex | undefined, shapeOf: (vertex: Vertex) => Shape): Shape {
  const field = (id: string): Shape => {
    const vertex = find(id);
    return vertex ? shapeOf(vertex) : UNKNOWN;
  };
  return only({ kind: 'mapping', names: () => [], field });
}

function perNode(make: (vertex: Vertex) => Shape): (vertex: Vertex) => Shape {
  const shapes = new Map<Vertex, () => Shape>();
  return (vertex) => {
    if (!shapes.has(vertex))
      shapes.set(
        vertex,
        deferred(() => make(vertex)),
      );
    return shapes.get(vertex)!();
  };
}
