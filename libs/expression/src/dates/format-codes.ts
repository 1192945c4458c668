import { Fault } from '../error.js';
import { show } from '../runtime/conversions.js';
import { spend } from '../runtime/evaluation.js';

export const MONTHS = 'January February March April May June July August September October November December'.split(
  ' ',
);
export const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

/** A part is text that stands for itself, or a code such as the `d` of `%-d`. */
export type Part = string | { code: string; isBare: boolean };

const LENGTH_MAX = 1000;
const CODES = /^(?:[aAbBCdefGHIjmMpsSuUVwWyYzZ]|:z)$/;
/** These are as in the C locale. */
const SHORTHANDS: Record<string, string> = {
  '%c': '%a %b %e %H:%M:%S %Y',
  '%D': '%m/%d/%y',
  '%F': '%Y-%m-%d',
  '%h': '%b',
  '%r': '%I:%M:%S %p',
  '%R': '%H:%M',
  '%T': '%H:%M:%S',
  '%x': '%m/%d/%y',
  '%X': '%H:%M:%S',
};
const LITERALS: Record<string, string> = { '%%': '%', '%n': '\n', '%t': '\t' };

export function partsOf(format: string): Part[] {
  if (format.length > LENGTH_MAX) throw new Fault('the format is longer than the limit of 1,000 characters');
  if (!format.includes('%'))
    throw new Fault(`the format ${show(format)} has no codes; write it as in '%Y-%m-%d %H:%M'`);
  spend(format.length);
  // Splitting leaves the codes at the odd indexes.
  return format.split(/(%-?:?[^]?)/u).flatMap((part, index): Part | Part[] => {
    if (index % 2 === 0) return part || [];
    if (part in SHORTHANDS) return partsOf(SHORTHANDS[part]!);
    const code = part.replace(/^%-?/, '');
    if (CODES.test(code)) return { code, isBare: part[1] === '-' };
    if (part in LITERALS) return LITERALS[part]!;
    throw new Fault(`unknown code ${show(part)} in the format`);
  });
}
