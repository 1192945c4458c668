import { BigInteger, setKey, type JsonObject } from '#libs/json';
import { Fault } from '../error.js';
import { slice } from '../runtime/access.js';
import { ARITHMETIC, moduloTuple } from '../runtime/arithmetic.js';
import { COMPARISONS } from '../runtime/compare.js';
import { fromBigInt, toBigInt } from '../runtime/integers.js';
import { joinText, toText } from '../runtime/text.js';
import { OMITTED, Undefined } from '../runtime/value.js';
import { asKey, asNumber, isTrue, listOf, toJson } from '../runtime/conversions.js';
import type { Node, NodeOf } from '../syntax/ast.js';
import { compileCall, compileFilter } from './calls.js';
import { compilePath } from './paths.js';
import type { Code, Unit } from './unit.js';

/** Each operator or filter in a chain is a level of recursion, though nothing is nested in the source. */
const CHAIN_MAX = 500;

export function compileNode(node: Node, unit: Unit): Code {
  if (++unit.depth > CHAIN_MAX) throw new Fault(`more than ${CHAIN_MAX} operations are chained together`, node);
  unit.nodes++;
  const code = compileKind(node, unit);
  unit.depth--;
  return code;
}

function compileKind(node: Node, unit: Unit): Code {
  switch (node.kind) {
    case 'literal': {
      const { value } = node;
      return () => value;
    }
    case 'name':
    case 'member':
      return compilePath(node, unit);
    case 'call':
      return compileCall(node, unit);
    case 'filter':
    case 'test':
      return compileFilter(node, unit);
    case 'list': {
      const items = node.items.map((item) => unit.compile(item));
      return (evaluation) => listOf(items.map((item) => item(evaluation)));
    }
    case 'mapping':
      return compileMapping(node, unit);
    case 'slice':
      return compileSlice(node, unit);
    case 'not': {
      const operand = unit.compile(node.operand);
      return (evaluation) => !isTrue(operand(evaluation));
    }
    case 'sign':
      return compileSign(node, unit);
    case 'arithmetic':
      return compileArithmetic(node, unit);
    case 'logic': {
      const [left, right] = [unit.compile(node.left), unit.compile(node.right)];
      const stopsAt = node.operator === 'or';
      return (evaluation) => {
        const value = left(evaluation);
        return isTrue(value) === stopsAt ? value : right(evaluation);
      };
    }
    case 'concat':
      return compileConcat(node, unit);
    case 'compare':
      return compileComparison(node, unit);
    case 'conditional': {
      const [then, condition] = [unit.compile(node.then), unit.compile(node.condition)];
      const otherwise: Code = node.otherwise ? unit.compile(node.otherwise) : () => OMITTED;
      return (evaluation) => (isTrue(condition(evaluation)) ? then(evaluation) : otherwise(evaluation));
    }
  }
}

function compileMapping(node: NodeOf<'mapping'>, unit: Unit): Code {
  const entries = node.entries.map(([key, value]) => ({
    site: key,
    key: unit.compile(key),
    value: unit.compile(value),
  }));
  return (evaluation) => {
    const mapping: JsonObject = {};
    for (const { site, key, value } of entries) {
      const name = toJson(key(evaluation));
      evaluation.site = site;
      setKey(mapping, asKey(name), toJson(value(evaluation)));
    }
    return mapping;
  };
}

function compileSlice(node: NodeOf<'slice'>, unit: Unit): Code {
  const subject = unit.compile(node.subject);
  const bounds = node.bounds.map((bound) => bound && unit.compile(bound));
  return (evaluation) => {
    const value = subject(evaluation);
    const [start = null, stop = null, step = null] = bounds.map((bound) => bound && toJson(bound(evaluation)));
    if (value instanceof Undefined) return new Undefined(node, value.explain);
    evaluation.site = node;
    return slice(toJson(value), start, stop, step);
  };
}

function compileSign(node: NodeOf<'sign'>, unit: Unit): Code {
  const operand = unit.compile(node.operand);
  const isNegative = node.operator.text === '-';
  return (evaluation) => {
    const value = toJson(operand(evaluation));
    evaluation.site = node;
    if (value instanceof BigInteger) return isNegative ? fromBigInt(-toBigInt(value)) : value;
    return isNegative ? 0 - asNumber(value) : asNumber(value);
  };
}

function compileArithmetic(node: NodeOf<'arithmetic'>, unit: Unit): Code {
  const [left, right] = [unit.compile(node.left), unit.compile(node.right)];
  const { operator } = node;
  const takesTuple = operator.text === '%' && node.right.kind === 'list' && node.right.isTuple;
  const operate = takesTuple ? moduloTuple : ARITHMETIC[operator.text];
  return (evaluation) => {
    const a = toJson(left(evaluation));
    const b = toJson(right(evaluation));
    evaluation.site = operator;
    return operate(a, b);
  };
}

function compileConcat(node: NodeOf<'concat'>, unit: Unit): Code {
  const parts = node.parts.map((part) => unit.compile(part));
  return (evaluation) => {
    const values = parts.map((part) => toJson(part(evaluation)));
    evaluation.site = node;
    return joinText(values.map(toText), '');
  };
}

function compileComparison(node: NodeOf<'compare'>, unit: Unit): Code {
  const first = unit.compile(node.first);
  const links = node.rest.map(({ operator, operand }) => ({
    operator,
    test: COMPARISONS[operator.text],
    operand: unit.compile(operand),
  }));
  return (evaluation) => {
    let left = first(evaluation);
    for (const { operator, test, operand } of links) {
      const right = operand(evaluation);
      evaluation.site = operator;
      if (!test(left, right)) return false;
      left = right;
    }
    return true;
  };
}
