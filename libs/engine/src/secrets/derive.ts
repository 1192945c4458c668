import { membersOf, type Scope } from '#libs/expression';
import type { Json, JsonObject } from '#libs/json';
import type { Program } from '../program.js';
import { marked, MASK } from './marks.js';
import { maskedRead, type MaskedRead } from './watch.js';

/** Evaluates an expression, and masks whatever in its value was worked out from masked text. */
export function evaluateMasked(program: Program, source: string, scope: Scope): Json {
  const expression = program.expression(source);
  const read = maskedRead(scope, (watched) => expression.evaluate(watched));
  if (!read) return expression.evaluate(scope);
  const members = membersOf(source);
  return members ? mapMembers(members, (member) => evaluateMasked(program, member as string, scope)) : derived(read);
}

/** Renders a template, or a value that holds templates, and masks whatever was worked out from masked text. */
export function renderMasked(program: Program, template: Json, scope: Scope): Json | undefined {
  const compiled = program.value(template);
  const read = maskedRead(scope, (watched) => compiled.render(watched));
  if (!read) return compiled.render(scope);
  if (typeof template === 'string') return derived(read);
  return mapMembers(template as Json[] | JsonObject, (member) => renderMasked(program, member, scope));
}

/** A result that shows no mask, such as a length or the side that a condition chose, would pass for a true one. */
function derived({ secret, text }: MaskedRead): string {
  return marked(text?.includes(MASK) ? text : MASK, secret);
}

function mapMembers(members: Json[] | JsonObject, valueOf: (member: Json) => Json | undefined): Json {
  if (Array.isArray(members)) return members.map((member) => valueOf(member) ?? null);
  const entries = Object.entries(members).map(([key, member]) => [key, valueOf(member)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as JsonObject;
}
