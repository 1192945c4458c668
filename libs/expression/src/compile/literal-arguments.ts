import { partsOf } from '../dates/format-codes.js';
import { checkZone } from '../dates/zones.js';
import { Fault } from '../error.js';
import { compilePattern } from '../patterns/pattern.js';
import { refuseLostEscapes } from '../patterns/python-syntax.js';
import type { Argument } from '../syntax/ast.js';

type Check = [position: number, name: string, check: (text: string) => unknown];

const PATTERN: Check = [0, 'pattern', compilePattern];
const FORMAT_AND_ZONE: Check[] = [
  [0, 'format', partsOf],
  [1, 'zone', checkZone],
];
const CHECKS = new Map<string, Check[]>([
  ['match', [PATTERN]],
  ['search', [PATTERN]],
  ['regex_search', [PATTERN, [1, '', refuseLostEscapes]]],
  ['regex_findall', [[0, 'regex', compilePattern]]],
  ['regex_replace', [PATTERN, [1, 'replacement', refuseLostEscapes]]],
  ['date_add', [[6, 'zone', checkZone]]],
  ['date_format', FORMAT_AND_ZONE],
  ['date_parse', FORMAT_AND_ZONE],
]);

/** Checks the patterns, formats and zones that are written in the source, so that a bad one is found before any step runs. */
export function checkLiteralArguments(builtin: string, args: Argument[]): void {
  for (const [position, name, check] of CHECKS.get(builtin) ?? []) {
    const value = args.find((argument, index) =>
      argument.kind === 'keyword' ? argument.name === name : argument.kind === 'positional' && index === position,
    )?.value;
    if (value?.kind !== 'literal' || typeof value.value !== 'string') continue;
    try {
      check(value.value);
    } catch (error) {
      throw error instanceof Fault ? new Fault(`in ${builtin}, ${error.message}`, value) : error;
    }
  }
}
