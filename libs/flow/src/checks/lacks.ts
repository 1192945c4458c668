import { nearest } from '#libs/expression';
import { quote } from '#libs/json';
import { listOf, type Report } from '../diagnostic.js';
import type { Shape } from './shape.js';

/** A lack is a field that is asked of a value whose shape does not name it. */
export interface Lack {
  /** This is how the author wrote the value, ready to stand in a sentence. */
  subject: string;
  shape: Shape;
  name: string;
  isCertain: boolean;
}

/** Searching more names than this draws on the report's allowance of suggestions. */
const FEW_NAMES = 100;

/** Gives the message for a lack. One that is not certain is worth a message only if it looks like a typo. */
export function describeLack({ subject, shape, name, isCertain }: Lack, report: Report): string | undefined {
  const mappings = shape.forms.filter((form) => form.kind === 'mapping');
  const names = mappings.length === 1 ? mappings[0]!.names() : [...new Set(mappings.flatMap((form) => form.names()))];
  const near = nearestAmong(name, names, report);
  const [first] = mappings;
  if (!isCertain) return near && `${subject} is not known to have a field ${quote(name)}. Did you mean ${quote(near)}?`;
  if (first === undefined) return describeFieldless(subject, shape, name);
  const problem = first.lacks?.(name) ?? `${subject} has no field ${quote(name)}.`;
  if (near !== undefined) return `${problem} Did you mean ${quote(near)}?`;
  return `${problem} ${first.advice?.(name) ?? `It has ${listOf(names) || 'none'}.`}`;
}

export function nearestAmong(name: string, names: readonly string[], report: Report): string | undefined {
  return names.length <= FEW_NAMES ? nearest(name, names) : report.guess(name, names);
}

function describeFieldless(subject: string, { forms }: Shape, name: string): string {
  const words = new Set(forms.map((form) => (form.kind === 'plain' ? form.words : 'a list')));
  const problem = `${subject} is ${[...words].join(' or ')}, so it has no field ${quote(name)}.`;
  if (['length', 'size', 'count'].includes(name)) return `${problem} Use the filter: | length.`;
  return words.has('a list') ? `${problem} Pick an item, as in [0], or use | map(attribute=…).` : problem;
}
