import { absent, member } from '../runtime/access.js';
import { Undefined, type Value } from '../runtime/value.js';
import { toJson } from '../runtime/conversions.js';
import type { Node, NodeOf } from '../syntax/ast.js';
import { LazyMapping, type Reference } from '../types.js';
import { LOOP_KEYS } from './for-loop.js';
import type { Code, Unit } from './unit.js';

interface Step {
  key: string;
  node: Node;
}

/** Holds the reference of each node that only selects a part of a free name. */
const selections = new WeakMap<Node, Reference>();

/** Compiles a name or a member. A run of constant keys, as in `steps.a.output`, becomes one loop. */
export function compilePath(node: NodeOf<'name' | 'member'>, unit: Unit): Code {
  const steps: Step[] = [];
  let base: Node = node;
  while (base.kind === 'member' && base.key.kind === 'literal' && typeof base.key.value === 'string') {
    steps.push({ key: base.key.value, node: base });
    base = base.subject;
  }
  steps.reverse();
  unit.nodes += steps.length;
  let start: Code;
  if (base.kind === 'name') start = compileName(base, steps, unit);
  else start = base.kind === 'member' && steps.length === 0 ? compileSubscript(base, unit) : unit.compile(base);
  if (steps.length === 0) return start;
  const keys = steps.map((step) => step.key);
  if (base.kind !== 'name') notePicks(node, base, keys);
  return (evaluation) => {
    let value = start(evaluation);
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index]!;
      if (value instanceof LazyMapping) {
        const next = value.get(key);
        value = next === undefined ? absent(value, key, steps[index]!.node) : next;
      } else value = member(value, key, steps[index]!.node);
    }
    return value;
  };
}

function compileName(node: NodeOf<'name'>, steps: Step[], unit: Unit): Code {
  const { name } = node;
  // Inside a `for`, a key that Jinja's `loop` lacks, such as `item`, is read from the flow's `loop`.
  const isFlowLoop = name === 'loop' && steps[0] !== undefined && !LOOP_KEYS.includes(steps[0].key);
  const local = isFlowLoop ? undefined : unit.local(name);
  if (local) {
    if (local.isSecret) unit.secretReads++;
    return (evaluation) => evaluation.locals![local.slot] as Value;
  }
  const reference = { root: name, path: steps.map((step) => step.key), offset: node.start };
  unit.references.push(reference);
  selections.set(steps.at(-1)?.node ?? node, reference);
  const missing = new Undefined(node, () => `nothing is named ${name} here`);
  return (evaluation) => {
    const value = evaluation.scope.get(name);
    return value === undefined ? missing : value;
  };
}

function compileSubscript(node: NodeOf<'member'>, unit: Unit): Code {
  const subject = unit.compile(node.subject);
  const key = unit.compile(node.key);
  const pick = indexOf(node.key) ?? selections.get(node.key);
  if (pick !== undefined) notePicks(node, node.subject, [pick]);
  return (evaluation) => member(subject(evaluation), toJson(key(evaluation)), node);
}

function indexOf(key: Node): number | undefined {
  const isNegative = key.kind === 'sign' && key.operator.text === '-';
  const digits = isNegative ? key.operand : key;
  if (digits.kind !== 'literal' || typeof digits.value !== 'number') return undefined;
  return isNegative ? -digits.value : digits.value;
}

function notePicks(node: Node, subject: Node, picks: NonNullable<Reference['picks']>): void {
  const reference = selections.get(subject);
  if (!reference) return;
  reference.picks = [...(reference.picks ?? []), ...picks];
  selections.set(node, reference);
}
