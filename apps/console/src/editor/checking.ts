import { useEffect, useMemo, useState } from 'react';
import type { Flow, HandlerList } from '#libs/client';
import { getKey, isJsonObject, type Json, type JsonPath } from '#libs/json';
import { compileFlow, outlineFlow, parseData, type Diagnostic, type Locate, type Outline } from '#libs/flow';
import { useApi } from '../shell/queries.js';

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

const SETTLE_MS = 250;
/** Only this many problems get a path, because finding a problem's key reads its whole node. */
const PLACED_PROBLEMS_MAX = 200;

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
    const outline = outlineFlow(parsed.value, ({ handler, flow }) =>
      typeof handler === 'string' ? getKey(catalogue.handlers, handler)?.outcomes : subflowOf(flow)?.outcomes,
    );
    return { ...parsed, outline };
  }, [parsed, subflows]);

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
      settled.reading && index < PLACED_PROBLEMS_MAX ? { ...problem, path: pathOf(problem, settled.reading) } : problem,
    );
    return [{ text: settled.text, problems, estimate }, [...unread].filter((child) => !wanted.includes(child))];
  }, [settled, subflows]);

  useEffect(() => {
    if (missing.length > 0) setWanted([...wanted, ...missing]);
  }, [missing]);
  return { reading, verdict };
}

function pathOf({ node, line, column }: Diagnostic, { value, outline, locate }: Reading): JsonPath | undefined {
  const owner = outline.nodes.find(({ id }) => id === node);
  const queue: [JsonPath, Json][] = owner
    ? [[owner.path, owner.written]]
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
