import { createContext } from 'react';
import type { Json, JsonObject, JsonPath } from '#libs/json';
import type { OutlineNode } from '#libs/flow';
import type { Problem } from '../checking.js';

/** This context holds the node that a panel's fields belong to. The flow's settings have no node. */
export const NodeContext = createContext<OutlineNode | undefined>(undefined);

export interface FieldProps {
  path: JsonPath;
  schema: JsonObject;
  value: Json | undefined;
  /** The label is the field's accessible name. */
  label: string;
  id?: string;
}

const LABELS: Partial<Record<string, string>> = {
  as: 'Item name',
  expr: 'Value',
  params: 'Parameters',
  state: 'Variables',
  loop_mode: 'Mode',
  branch_mode: 'Mode',
  items: 'Literal items',
  fork_ref: 'Fork',
  loop_ref: 'Loop',
  max_ms: 'Time limit (ms)',
  max_total_node_executions: 'Budget',
};

/** `timeout_seconds` becomes "Timeout (seconds)". */
export function labelOf(key: string): string {
  const words = key
    .replace(/_expr$/, '')
    .replace(/_seconds$/, ' (seconds)')
    .replaceAll('_', ' ');
  return LABELS[key] ?? words.charAt(0).toUpperCase() + words.slice(1);
}

/** Gives the problems at a path. With `below`, it also gives the problems nested under that path. */
export function problemsAt(problems: Problem[], path: JsonPath, below: boolean): Problem[] {
  return problems.filter(
    ({ path: own }) => own && (below || own.length === path.length) && path.every((key, index) => own[index] === key),
  );
}
