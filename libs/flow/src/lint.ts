import { compileExpression, compileTemplate, ExpressionError, templatesIn, type Analysis } from '#libs/expression';
import type { Json } from '#libs/json';
import type { Diagnostic } from './diagnostic.js';
import type { Role } from './schema/fields.js';
import { SourceText } from './text/source-text.js';

export type ExpressionDiagnostic = Diagnostic & { offset: number; length: number };

interface Fault {
  code: 'bad_expression' | 'banned_helper';
  message: string;
  offset: number;
  length: number;
}

/**
 * Finds the faults of a text that do not depend on its scope. If the text parses, it also gives what the text reads.
 */
export function analyse(source: string, { holds, helpers }: Role): { faults: Fault[]; analysis?: Analysis } {
  try {
    const analysis = holds === 'expression' ? compileExpression(source) : compileTemplate(source);
    const faults = (helpers ? [] : analysis.helpers).map(({ name, offset }): Fault => {
      const message = `${name}() is allowed only in the params of a handler. Read it in a step.`;
      return { code: 'banned_helper', message, offset, length: name.length };
    });
    return { faults, analysis };
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    const { reason, offset, length } = error;
    const hasBraces = holds === 'expression' && source.includes('{{');
    const fix = hasBraces ? ' This field is a bare expression: leave out {{ and }}.' : '';
    return { faults: [{ code: 'bad_expression', message: `${sentence(reason)}${fix}`, offset, length }] };
  }
}

/** The faults of one text are capped, because a text can hold very many and each report reads the text again. */
export const FAULTS_IN_TEXT_MAX = 20;

/** Checks an expression, but not the names that it reads. Offsets are in UTF-16 units, from 0. */
export function lintExpression(source: string, role: Role = { holds: 'expression' }): ExpressionDiagnostic[] {
  const text = new SourceText(source);
  return analyse(source, role)
    .faults.slice(0, FAULTS_IN_TEXT_MAX)
    .map((fault) => ({ severity: 'error', node: null, ...fault, ...text.place(fault.offset) }));
}

/** Checks a field's whole value, in which a template may stand at any depth. */
export function lintValue(value: Json, role: Role): ExpressionDiagnostic[] {
  const sources = typeof value === 'string' ? [value] : templatesIn(value).map(({ source }) => source);
  return sources.flatMap((source) => lintExpression(source, role)).slice(0, FAULTS_IN_TEXT_MAX);
}

function sentence(reason: string): string {
  return `${reason.charAt(0).toUpperCase()}${reason.slice(1)}${/[.?]$/.test(reason) ? '' : '.'}`;
}
