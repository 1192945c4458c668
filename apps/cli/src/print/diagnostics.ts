import { formatDiagnostic, type Diagnostic } from '#libs/flow';
import { styled, type Line } from './text.js';

export function diagnosticLines(diagnostics: Diagnostic[]): Line[] {
  return diagnostics.flatMap((diagnostic) => {
    // A tab counts as one column, and its escape would push the text away from the caret.
    const [heading, ...rest] = formatDiagnostic(diagnostic).replaceAll('\t', ' ').split('\n');
    return [[styled(diagnostic.severity === 'error' ? 'red' : 'yellow', heading!)], ...rest];
  });
}
