import { ExpressionError } from '#libs/expression';
import type { StepError } from '../attempt.js';

/** A value that an expression gave but the node cannot use. */
export class ValueError extends Error {}

/** Turns what an evaluation threw into the step's error. Anything else is the engine's fault, and is thrown on. */
export function expressionError(thrown: unknown, where?: string): StepError {
  if (!(thrown instanceof ExpressionError || thrown instanceof ValueError)) throw thrown;
  return { code: 'expression_error', message: where ? `In ${where}: ${thrown.message}` : thrown.message };
}
