import { useEffect, useMemo, useState } from 'react';
import type { Flow, HandlerList } from '#libs/client';
import { getKey, isJsonObject, type Json, type JsonPath } from '#libs/json';
import { compileFlow, isNested, outlineFlow, parseData, type Diagnostic, type Locate, type Outline } from '#libs/flow';
import { useApi } from '../shell/queries.js';
import { holderOf } from './nested/places.js';

/** The catalogue lists the server's handlers and flows, which a flow can name. */
export interface Catalogue {
  handlers: HandlerList;
  flows: string[];
}

export interface Reading {
  value: Json;
  outline: Outline;
  locate: Locate;
}

/** `path` leads to the key at fault, when that key is a field of a node or a setting of the flow. */
export type Problem = Diagnostic & { path?: JsonPath };

export interface Verdict {
  /** This text was validated. */
  text: string;
  problems: Problem[];
  estimate: number;
}

const HANDLERS_MS = 15_000;
const SETTLE_MS = 250;
/** Only this many problems get a path, because finding a problem's key reads its whole node. */
const PLACED_PROBLEMS_MAX = 200;

/** Keeps the catalogue's handlers up to date, since a worker may declare one at any time. */
export function useCatalogue(first: Catalogue): Catalogue {
  const { data: handlers = first.handlers } = useApi(['handlers'], (client) => client.handlers(), {
    everyMs: HANDLERS_MS,
  });
  const declared = useMemo(() => JSON.stringify(handlers), [handlers]);
  return useMemo(() => ({ ...first, handlers }), [declared]);
}

/** Gives a value once it has stopped changing for `ms`. */
export function useSettled<Value>(value: Value, ms = SETTLE_MS): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** Parses a flow at each change, and validates it once typing pauses. `reading` is absent if the text is not YAML. */
export function useChecked(name: string, text: string, catalogue: Catalogue): { reading?: Reading; verdict: Verdict } {
  const [wanted, setWanted] = useState<string[]>([]);
  const { data: subflows } = useApi(['subflows', wanted], (client) =>
    Promise.all(wanted.map((child) => client.flows.get(child))),
  );
  const subflowOf = (child: Json | undefined): Flow | undefined => subflows?.find((flow) => flow.name === child);
  const parsed = useMemo(() => parseData(text), [text]);

  const reading = useMemo(() => {
    if (!('value' in parsed)) return undefined;
    const outline = outlineFlow(withStart(parsed.value), ({ handler, flow }) =>
      typeof handler === 'string' ? getKey(catalogue.handlers, handler)?.outcomes : subflowOf(flow)?.outcomes,
    );
    return { ...parsed, outline };
  }, [parsed, subflows, catalogue]);

  const settled = useSettled(useMemo(() => ({ text, reading }), [reading, text]));
  const [verdict, missing] = useMemo(() => {
    const unread = new Set<string>();
    const { diagnostics, estimate } = compileFlow(settled.text, {
      name,
      handlers: new Map(Object.entries(catalogue.handlers)),
      findFlow(child) {
        const source = child === name ? settled.text : subflowOf(child)?.source;
        if (source === undefined && catalogue.flows.includes(child)) unread.add(child);
        return source === undefined ? undefined : { key: child, source };
      },
    });
    const own = diagnostics.filter(
      ({ file, code }) => file === undefined && (code !== 'unknown_flow' || unread.size === 0),
    );
    const problems = own.map((problem, index) =>
      settled.reading && index < PLACED_PROBLEMS_MAX ? placed(problem, settled.reading) : problem,
    );
    return [{ text: settled.text, problems, estimate }, [...unread].filter((child) => !wanted.includes(child))];
  }, [settled, subflows, catalogue]);

  useEffect(() => {
    if (missing.length > 0) setWanted([...wanted, ...missing]);
  }, [missing]);
  return { reading, verdict };
}

/** The editor draws a nested flow's start even if it is not written, since it holds the triggers and the first edge. */
function withStart(flow: Json): Json {
  return isNested(flow) && !('pipeline' in flow) && !isJsonObject(flow.start) ? { ...flow, start: {} } : flow;
}

/** A fault in the shape of an entry without an id names no node, so the node follows from the path. */
function placed(problem: Diagnostic, reading: Reading): Problem {
  const path = pathOf(problem, reading);
  return { ...problem, path, node: problem.node ?? (path && holderOf(reading.outline, path)?.id) ?? null };
}

function pathOf({ node, line, column }: Diagnostic, { value, outline, locate }: Reading): JsonPath | undefined {
  const owner = outline.nodes.find(({ id }) => id === node);
  const queue: [JsonPath, Json][] = owner
    ? [[owner.path, (owner.entry ?? owner).written]]
    : childrenOf([], value).filter(([[key]]) => key !== 'nodes' && key !== 'edges');
  for (const [path, inner] of queue) {
    const place = locate(path);
    if (place?.line === line && place.column === column) return path;
    for (const child of childrenOf(path, inner)) queue.push(child);
  }
  return undefined;
}

function childrenOf(path: JsonPath, value: Json): [JsonPath, Json][] {
  const entries = Array.isArray(value) ? [...value.entries()] : isJsonObject(value) ? Object.entries(value) : [];
  return entries.map(([key, inner]) => [[...path, key], inner]);
}

export function toneOf(problems: readonly Diagnostic[]): 'danger' | 'warning' {
  return problems.some(({ severity }) => severity === 'error') ? 'danger' : 'warning';
}
