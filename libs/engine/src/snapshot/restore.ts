import type { Json } from '#libs/json';
import type { EventOf } from '../events.js';
import type { Program } from '../program.js';
import { RunState } from '../state/run-state.js';
import { blankOf, cellOfKind, fieldsOf, GROWING_VALUES, partsOf, shallowCopy, shapeOf } from './format.js';
import type { Code, Fields, Snapshot } from './format.js';

/** Gives nothing for a snapshot that another release took. */
export function restoreSnapshot(
  program: Program,
  start: EventOf<'run_started'>,
  snapshot: Snapshot,
): RunState | undefined {
  const state = new RunState(program, start);
  if (snapshot.shape !== shapeOf(state)) return undefined;
  const parts = partsOf(program);
  // All are made before any is filled in, since they point to each other.
  const objects = snapshot.objects.map(([kind, first], index): object => {
    if (index === 0) return state;
    return kind < 0 ? cellOfKind(kind, decode(first!) as Json) : blankOf(kind);
  });

  function decodeField(name: string, code: Code): unknown {
    const value = decode(code);
    return GROWING_VALUES.has(name) && value !== undefined ? shallowCopy(value) : value;
  }

  function decode(code: Code): unknown {
    if (!Array.isArray(code)) return code ?? undefined;
    if (code.length === 0) return null;
    if (code.length === 1) return objects[code[0]];
    const [tag, body] = code;
    switch (tag) {
      case 'value':
        return body;
      case 'plan':
        return parts[body];
      case 'list':
        return body.map(decode);
      case 'set':
        return new Set(body.map(decode));
      case 'map':
        return new Map(body.map(([key, item]) => [key, decode(item)]));
      case 'fields':
        return Object.fromEntries(body.map(([name, item]) => [name, decodeField(name, item)]));
      case 'chunks': {
        const list: unknown[] = [];
        for (const chunk of body) for (const item of chunk) list.push(item[0]);
        return list;
      }
    }
  }

  for (const [index, [kind, ...codes]] of snapshot.objects.entries()) {
    if (kind < 0) continue;
    const object = objects[index] as Fields;
    fieldsOf(object).forEach((name, field) => {
      object[name] = decodeField(name, codes[field]!);
    });
  }
  return state;
}
