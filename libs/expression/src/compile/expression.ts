import type { Json } from '#libs/json';
import { checkWeight, Evaluation, execute } from '../runtime/evaluation.js';
import type { Value } from '../runtime/value.js';
import { toJson } from '../runtime/conversions.js';
import { parseExpression } from '../syntax/parser.js';
import type { Expression } from '../types.js';
import { compileNode } from './nodes.js';
import { Unit } from './unit.js';

/** With more references than this, a list or mapping literal could repeat a large value enough times to matter. */
const UNWEIGHED_REFERENCES_MAX = 16;

export function compileExpression(source: string): Expression {
  const unit = new Unit(source, compileNode);
  const code = unit.build(() => unit.compile(parseExpression(source)));
  const body = (evaluation: Evaluation): Json => resultOf(code(evaluation), evaluation, unit);
  return {
    source,
    references: unit.references,
    helpers: unit.helpers,
    evaluate: (scope) => execute(new Evaluation(unit, scope, undefined), body),
  };
}

/** Only a result that may repeat a value is weighed, so that passing a value on costs nothing. */
export function resultOf(value: Value, evaluation: Evaluation, unit: Unit): Json {
  const result = toJson(value);
  if (evaluation.hasRepeats || unit.references.length > UNWEIGHED_REFERENCES_MAX) {
    evaluation.site = unit;
    checkWeight(result);
  }
  return result;
}
