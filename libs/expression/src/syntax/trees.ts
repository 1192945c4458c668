import { Fault } from '../error.js';
import type { Node, Part } from './ast.js';
import { parseExpression } from './parser.js';
import { parseTemplate } from './template-parser.js';

/** Gives an expression's syntax, or undefined if it does not parse. Compiling it says why. */
export function expressionTree(source: string): Node | undefined {
  return unlessFaulty(() => parseExpression(source));
}

export function templateTree(source: string): Part[] | undefined {
  return unlessFaulty(() => parseTemplate(source));
}

function unlessFaulty<Tree>(parse: () => Tree): Tree | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof Fault || error instanceof RangeError) return undefined;
    throw error;
  }
}
