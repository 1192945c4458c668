import { instantOf, isTemplate } from '#libs/expression';
import { getKey, parseJson, quote, type Json, type JsonObject } from '#libs/json';
import { below, type Report, type Spot } from '../diagnostic.js';
import { schemaProblem } from '../json-schema/validator.js';
import { YEAR_SECONDS } from '../schema/fields.js';
import type { NodeDraft, Vertex } from './graph.js';
import { checkSchedules, checkWebhook, isScheduled } from './triggers.js';

/** Checks the rules that tie one field of a node to another, or that look inside a field's text. */
export function checkNodeRules(vertex: Vertex, report: Report): void {
  const { fields } = vertex;
  const rules = new Rules(vertex, report);
  if (fields?.type === 'step' && vertex.hasValidFields) checkLimits(fields, vertex, report);
  if (fields?.type === 'start') checkStart(fields, vertex, rules, report);
  else if (fields?.type === 'step' && fields.until_join) rules.forbid(['compensate'], 'without "until_join"');
  else if (fields?.type === 'branch') checkBranch(fields, vertex, rules, report);
  else if (fields?.type === 'loop') checkLoop(fields, rules);
  else if (fields?.type === 'foreach') {
    checkItems(fields.items, rules, 'A foreach');
    if (fields.on_item_error === 'fail') rules.forbid(['max_failures'], 'with on_item_error: skip or collect');
  } else if (fields?.type === 'wait') {
    checkWait(fields, rules);
  } else if (fields?.type === 'approval' && fields.payload_schema !== undefined) {
    checkPayloadSchema(fields.payload_schema, below(vertex, 'payload_schema'), report);
  } else if (fields?.type === 'end' && fields.fail !== undefined && (fields.outcome ?? 'ok') !== 'ok') {
    rules.forbid(['outcome'], 'without "fail", since a failed run has no outcome');
  }
}

/** Gives the list that `items` stands for, or undefined if it is text that is not a JSON list. */
export function literalItems(items: unknown[] | string | undefined): Json[] | undefined {
  if (typeof items !== 'string') return items as Json[] | undefined;
  try {
    const value = parseJson(items);
    return Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

class Rules {
  constructor(
    private readonly vertex: Vertex,
    private readonly report: Report,
  ) {}

  has(key: string): boolean {
    return (getKey(this.vertex.written, key) ?? null) !== null;
  }

  refuse(key: string, problem: string): void {
    this.report.error('schema', below(this.vertex, key), `"${key}" ${problem}.`);
  }

  /** Requires one of the keys, unless the node has a faulty field, which may be that key misspelt. */
  needOne(keys: string[], subject: string): void {
    this.vertex.neededFields.push(keys.find((key) => this.has(key)) ?? keys[0]!);
    if (!this.vertex.hasValidFields || keys.some((key) => this.has(key))) return;
    this.report.error('schema', this.vertex, `${subject} needs ${keys.map(quote).join(' or ')}. Add it.`);
  }

  /** Marks fields that have no effect here, but are allowed. */
  idle(...keys: string[]): void {
    this.vertex.idleFields.push(...keys);
  }

  forbid(keys: string[], use: string): void {
    this.idle(...keys);
    for (const key of keys) if (this.has(key)) this.refuse(key, `has no effect here. Remove it, or use it ${use}`);
  }
}

function checkLimits({ limit, compensate }: NodeDraft<'step'>, vertex: Vertex, report: Report): void {
  for (const [given, spot] of [
    [limit, below(vertex, 'limit')],
    [compensate?.limit, below(vertex, 'compensate', 'limit')],
  ] as const) {
    if (given && given.concurrency === undefined && given.rate === undefined)
      report.error('schema', spot, 'A limit needs "concurrency" or "rate". Add one, or both.');
  }
}

function checkPayloadSchema(schema: JsonObject, spot: Spot, report: Report): void {
  const problem = schemaProblem(schema, 'payload');
  if (problem === undefined) return;
  const message = `"payload_schema" must be a valid JSON Schema, but ${problem}.`;
  if (schemaProblem(schema, 'storedPayload') === undefined) report.errorIfNew('schema', spot, message);
  else report.error('schema', spot, message);
}

function checkStart(fields: NodeDraft<'start'>, vertex: Vertex, rules: Rules, report: Report): void {
  checkWebhook(fields, vertex, report);
  if (fields.trigger === undefined || (rules.has('schedules') && fields.schedules === undefined)) return;
  if (!isScheduled(vertex))
    return rules.forbid(['cron', 'schedules', 'timezone', 'catch_up'], 'with trigger: schedule');
  rules.needOne(['cron', 'schedules'], 'A schedule');
  if (rules.has('schedules')) rules.forbid(['cron'], 'in place of "schedules"');
  checkSchedules(fields, vertex, report);
}

function checkWait({ duration, until }: NodeDraft<'wait'>, rules: Rules): void {
  rules.needOne(['duration', 'until'], 'A wait');
  if (rules.has('duration')) rules.forbid(['until'], 'in place of "duration"');
  else if (rules.has('until')) rules.idle('duration');
  if (typeof duration === 'string' && !isTemplate(duration)) {
    if (/^\d+(?:\.\d+)?$/.test(duration) && Number(duration) <= YEAR_SECONDS) return;
    rules.refuse('duration', 'must be seconds, from 0 to a year, such as 300, or a template such as "{{ inputs.s }}"');
  } else if (until !== undefined && !isTemplate(until) && instantOf(until) === undefined) {
    rules.refuse('until', 'must be a time such as "2027-03-01T09:00:00Z", or a template such as "{{ inputs.at }}"');
  }
}

function checkBranch(fields: NodeDraft<'branch'>, vertex: Vertex, rules: Rules, report: Report): void {
  const mode = fields.branch_mode;
  if (mode === 'value') rules.needOne(['value_expr'], 'A branch in value mode');
  if (mode === 'rules') rules.forbid(['value_expr'], 'with branch_mode: value');
  const [needed, other] = mode === 'value' ? (['equals', 'when'] as const) : (['when', 'equals'] as const);
  vertex.neededFields.push(needed);
  rules.idle(other);
  const ids = new Set<string>();
  for (const [index, item] of (fields.cases ?? []).entries()) {
    const spot = below(vertex, 'cases', index);
    if (item?.id === undefined) continue;
    if (ids.has(item.id)) {
      report.error('duplicate_id', below(spot, 'id'), `An earlier case also has the id ${quote(item.id)}. Rename one.`);
    } else if (item.id === 'else') {
      report.error('schema', below(spot, 'id'), 'Every branch has the outcome "else". Remove or rename this case.');
    } else if (mode !== undefined && item[other] !== undefined) {
      const fix = `Use "${needed}", or change branch_mode.`;
      report.error('schema', below(spot, other), `"${other}" has no effect in ${mode} mode. ${fix}`);
    } else if (vertex.hasValidFields && item[needed] === undefined) {
      report.error('schema', spot, `A case in ${mode} mode needs "${needed}". Add it.`);
    }
    ids.add(item.id);
  }
}

function checkLoop(fields: NodeDraft<'loop'>, rules: Rules): void {
  const { loop_mode: mode, max_parallel_iterations: width = 1, delay_seconds: delay = 0 } = fields;
  if (width > 1 && delay > 0) {
    rules.refuse('delay_seconds', 'cannot go with max_parallel_iterations above 1. Remove one of them');
  }
  if (width > 1) rules.idle('delay_seconds');
  if (width === 1 || fields.on_body_failure !== 'fail') rules.idle('parallel_failure_policy');
  const stopsAtFirstFailure = fields.on_body_failure === 'fail' && fields.parallel_failure_policy !== 'continue';
  if (stopsAtFirstFailure) rules.forbid(['max_failures'], 'with on_body_failure: continue');
  if (mode === undefined) return;

  const subject = `A loop in ${mode} mode`;
  if (mode === 'while' || mode === 'until') {
    rules.needOne(['condition'], subject);
    if (width > 1) rules.forbid(['max_parallel_iterations'], 'with loop_mode: count or for_each');
    else rules.idle('max_parallel_iterations');
  } else rules.forbid(['condition'], 'with loop_mode: while or until');
  if (mode === 'count') rules.needOne(['count'], subject);
  else rules.forbid(['count'], 'with loop_mode: count');
  if (mode === 'for_each') checkItems(fields.items, rules, subject);
  else rules.forbid(['items', 'items_expr', 'as'], 'with loop_mode: for_each');
}

function checkItems(items: NodeDraft<'foreach'>['items'], rules: Rules, subject: string): void {
  rules.needOne(['items_expr', 'items'], subject);
  if (rules.has('items_expr')) rules.forbid(['items'], 'in place of "items_expr"');
  else if (items !== undefined && literalItems(items) === undefined) {
    rules.refuse('items', 'must be a list, or a JSON list in a string. For an expression, use "items_expr"');
  }
}
