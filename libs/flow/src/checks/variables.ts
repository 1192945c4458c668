import { getKey, quote } from '#libs/json';
import { below, type Report } from '../diagnostic.js';
import type { Graph, Vertex } from '../graph/graph.js';
import { nearestAmong } from './lacks.js';
import { deferred, guess, listOf, mappingOf, shapeOfValues, union, UNKNOWN, type Shape } from './shape.js';

interface Write {
  vertex: Vertex;
  index: number;
  name: string;
  expr: string | undefined;
}

/** Gives the shape of `run.vars`. It has the variables that the flow declares or writes, and no others. */
export function shapeOfVariables(graph: Graph, shapeOfValue: (vertex: Vertex, expr?: string) => Shape): Shape {
  const { state } = graph.settings;
  const isUnread = ({ type, hasValidFields }: Vertex): boolean =>
    type === undefined || (type === 'set_vars' && !hasValidFields);
  if (state === undefined || [...graph.vertices.values()].some(isUnread)) return UNKNOWN;
  const writes = new Map(Object.keys(state).map((name): [string, Write[]] => [name, []]));
  for (const write of writesOf(graph)) {
    if (writes.get(write.name)?.push(write) === undefined) writes.set(write.name, [write]);
  }

  /** What a variable holds is only a guess, since a flow may keep different kinds of value in it at different times. */
  function shapeOf(name: string, own: Write[]): Shape {
    const { reducer, initial } = getKey(state!, name) ?? {};
    const written = union(own.map(({ vertex, expr }) => shapeOfValue(vertex, expr)));
    const held = reducer === 'append' ? listOf(() => written) : written;
    return guess(union([held, shapeOfValues(initial === undefined ? [] : [initial])]));
  }

  return mappingOf(
    [...writes].map(([name, own]) => [name, deferred(() => shapeOf(name, own))]),
    {
      lacks: (name) => `Nothing declares or writes the variable ${quote(name)}.`,
      advice: (name) => `Write it, or declare it under "state". A shared variable is read as vars.${name}.`,
    },
  );
}

/** Warns of a write that seems meant for a declared variable, since it would make a new one and miss the reducer. */
export function checkWrittenNames(graph: Graph, report: Report): void {
  const { state = {} } = graph.settings;
  const declared = Object.keys(state);
  for (const { vertex, index, name } of declared.length > 0 ? writesOf(graph) : []) {
    const near = Object.hasOwn(state, name) ? undefined : nearestAmong(name, declared, report);
    if (near === undefined) continue;
    const message = `This writes ${quote(name)}, which is not declared. Did you mean ${quote(near)}? If not, add it to "state".`;
    report.add('warning', 'unknown_field', below(vertex, 'assignments', index, 'name'), message);
  }
}

function* writesOf({ vertices }: Graph): Iterable<Write> {
  for (const vertex of vertices.values()) {
    const assignments = vertex.fields?.type === 'set_vars' ? vertex.fields.assignments : undefined;
    for (const [index, { name, expr } = {}] of (assignments ?? []).entries()) {
      if (name !== undefined) yield { vertex, index, name, expr };
    }
  }
}
