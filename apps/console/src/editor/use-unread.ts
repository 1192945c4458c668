import { useMemo, useState } from 'react';
import { getKey, isJsonObject, sameJson, type Json, type JsonPath } from '#libs/json';
import type { Problem, Reading } from './checking.js';

/** Unread text was typed in a field, and stands for no value. The flow still has the field's `old` value. */
export interface Unread {
  /** The path starts at this node, or at the top of the flow. */
  node: string | null;
  path: JsonPath;
  text: string;
  message: string | undefined;
  old: Json | undefined;
}

export type UnreadProblem = Problem & { typed: string };

/** Keeps unread text, also while its panel is closed, and reports it as an error until it is mended or its field changes. */
export function useUnread({ value, outline }: Reading): [problems: UnreadProblem[], note: (typed: Unread) => void] {
  const [all, setAll] = useState<Unread[]>([]);
  const problems = useMemo(
    () =>
      all.flatMap(({ node, path: own, text, message, old }): UnreadProblem[] => {
        const root = node === null ? [] : outline.nodes.find(({ id }) => id === node)?.path;
        const path = root && [...root, ...own];
        if (!path || valueAt(value, path.slice(0, -1)) === undefined || !sameJson(valueAt(value, path), old)) return [];
        const said = `The text for "${own.join('.')}" cannot be read. ${message}`;
        return [
          { severity: 'error', code: 'syntax', node, message: said, line: null, column: null, path, typed: text },
        ];
      }),
    [all, value, outline],
  );
  function note(typed: Unread): void {
    const others = all.filter(({ node, path }) => node !== typed.node || !sameJson(path, typed.path));
    setAll(typed.message === undefined ? others : [...others, typed]);
  }
  return [problems, note];
}

function valueAt(value: Json | undefined, path: JsonPath): Json | undefined {
  return path.reduce<Json | undefined>(
    (inner, key) =>
      Array.isArray(inner) ? inner[key as number] : isJsonObject(inner) ? getKey(inner, key as string) : undefined,
    value,
  );
}
