import { ExpressionError } from '#libs/expression';
import type { StepError } from '../attempt.js';

/** A value that an expression gave but the node cannot use. */
export class ValueError extends Error {}

/** The step's error for what evaluating threw. Anything else is a fault of the engine, and is thrown on. */
export function expressionError(thrown: unknown, where?: string): StepError {
  if (!(thrown instanceof ExpressionError || thrown instanceof ValueError)) throw thrown;
  return { code: 'expression_error', message: where ? `In ${where}: ${thrown.message}` : thrown.message };
}
