export interface Pattern {
  test(text: string): boolean;
  /** ajv tells patterns apart by this text. */
  toString(): string;
}

/** Compiles a schema's pattern, which has JavaScript's syntax, to match in linear time. Throws if that cannot be done. */
export function linearPattern(source: string): Pattern {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- Few schemas have a pattern, and it is slow to load.
  const { RE2JS } = require('re2js') as typeof import('re2js');
  try {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(source));
    return { test: (text) => compiled.test(text), toString: () => source };
  } catch (cause) {
    const reason = (cause as Error).message.replace('error parsing regexp: ', '');
    const needsBacktracking = /\(\?<?[=!]|\\[1-9k]/.test(source);
    const hint = needsBacktracking
      ? '; patterns match in linear time, so they have no lookaround or backreferences'
      : '';
    throw new Error(`a pattern cannot be used (${reason})${hint}`, { cause });
  }
}

/** A stored flow may hold a pattern that only JavaScript's own engine can match. */
export function storedPattern(source: string): Pattern {
  try {
    return linearPattern(source);
  } catch {
    return new RegExp(source, 'u');
  }
}
