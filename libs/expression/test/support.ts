import {
  compileExpression,
  compileTemplate,
  ExpressionError,
  type Scope,
  type TemplateOptions,
} from '#libs/expression';
import type { JsonObject } from '#libs/json';

export const scopeOf = (values: object): Scope => new Map(Object.entries(values));

export const evaluate = (source: string, values: object = {}) => compileExpression(source).evaluate(scopeOf(values));

export const render = (source: string, values: JsonObject = {}, options?: TemplateOptions) =>
  compileTemplate(source, options).render(scopeOf(values));

/** The ExpressionError that `action` throws. Any other outcome fails the test. */
export function failure(action: () => unknown): ExpressionError {
  try {
    action();
  } catch (error) {
    if (error instanceof ExpressionError) return error;
    throw error;
  }
  throw new Error('Expected an ExpressionError');
}

export function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}
