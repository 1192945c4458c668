import { formatDiagnostic, type Diagnostic } from '#libs/flow';

/** A flow, an input or a call that was turned down, with nothing changed. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  /** That of the first error. */
  readonly code: string;

  constructor(readonly diagnostics: Diagnostic[]) {
    const errors = diagnostics.filter(({ severity }) => severity === 'error');
    super(errors.map((error) => (error.line === null ? error.message : formatDiagnostic(error))).join('\n'));
    this.code = errors[0]?.code ?? 'usage';
  }

  static of(code: string, message: string): Refusal {
    return new Refusal([{ severity: 'error', code, node: null, message, line: null, column: null }]);
  }
}
