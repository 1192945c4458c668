import { createContext, use } from 'react';
import type { Json, JsonObject, JsonPath } from '#libs/json';
import type { OutlineNode } from '#libs/flow';
import type { Problem } from '../checking.js';
import { useEditing } from '../editing.js';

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

const LISTS = ['do', 'then', 'else', 'on', 'fork', 'branch'];

const LABELS: Partial<Record<string, string>> = {
  as: 'Item name',
  expr: 'Value',
  if: 'Only if',
  assignments: 'Variables',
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

/** An emptied field is removed, unless its schema has a value to write `when_empty`. */
export function useSetter({ path, schema }: FieldProps): (value: Json | undefined) => void {
  const { edit } = useEditing();
  const node = use(NodeContext);
  // A new field of an entry goes above the entries that it holds, where a reader will see it.
  const keys = node?.entry && path.length === node.path.length + 1 ? Object.keys(node.entry.written) : [];
  const firstList = keys.findIndex((key) => LISTS.includes(key));
  const place = firstList < 0 ? {} : { index: firstList };
  return (value) =>
    edit((yaml) => yaml.set(path, value === undefined ? schema.when_empty : value, place), JSON.stringify(path));
}

/** Gives the problems at a path. With `below`, it also gives the problems nested under that path. */
export function problemsAt(problems: Problem[], path: JsonPath, below: boolean): Problem[] {
  return problems.filter(
    ({ path: own }) => own && (below || own.length === path.length) && path.every((key, index) => own[index] === key),
  );
}
