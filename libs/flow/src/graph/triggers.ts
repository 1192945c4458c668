import { isTemplate, templatesIn } from '#libs/expression';
import { getKey, type JsonObject } from '#libs/json';
import { below, type Report, type Spot } from '../diagnostic.js';
import { inputProblems, withDefaults, type InputsForm } from '../inputs.js';
import type { Plan, StartNode } from '../plan.js';
import { ambiguityOf, Schedule } from '../schedule.js';
import type { NodeDraft, Vertex } from './graph.js';

/** A list of `schedules` needs no `trigger: schedule` beside it. */
export function isScheduled({ fields, written }: Vertex): boolean {
  const { trigger, schedules } = fields as NodeDraft<'start'>;
  return trigger === 'schedule' || (schedules !== undefined && (getKey(written, 'trigger') ?? null) === null);
}

export function checkSchedules(start: NodeDraft<'start'>, spot: Spot, report: Report): void {
  checkSchedule(start, spot, report);
  for (const [index, schedule = {}] of (start.schedules ?? []).entries()) {
    const entry = below(spot, 'schedules', index);
    checkSchedule(schedule, entry, report);
    for (const { path } of templatesIn(schedule.inputs ?? {}).slice(0, 1)) {
      const fix = "Write a plain value, and read the tick's time in the flow as run.scheduled_at.";
      report.error('schema', below(entry, 'inputs', ...path), `A schedule's inputs are not templates. ${fix}`);
    }
  }
}

function checkSchedule({ cron, timezone }: { cron?: string; timezone?: string }, spot: Spot, report: Report): void {
  try {
    if (timezone !== undefined) new Intl.DateTimeFormat('en', { timeZone: timezone });
  } catch {
    report.error('schema', below(spot, 'timezone'), '"timezone" must be an IANA time zone, such as "Europe/Zurich".');
  }
  if (cron === undefined) return;
  const at = below(spot, 'cron');
  const ambiguity = ambiguityOf(cron);
  if (ambiguity) report.errorIfNew('schema', at, `"cron" is ambiguous. ${ambiguity}`);
  try {
    if (new Schedule(cron).after(0) === undefined)
      report.errorIfNew('schema', at, '"cron" never fires, because no date matches it.');
  } catch (error) {
    const reason = (error as Error).message.replace(/^CronPattern: |\.$/g, '').slice(0, 200);
    const wanted = 'must give the minute, hour, day, month and weekday, such as "0 2 * * *"';
    if (!ambiguity || !report.hasErrors) report.error('schema', at, `"cron" ${wanted} (${reason}).`);
  }
}

export function checkWebhook({ webhook = {} }: NodeDraft<'start'>, start: Spot, report: Report): void {
  const { sender, signature_header, reply: { status } = {} } = webhook;
  if (signature_header !== undefined && sender !== undefined && sender !== 'token') {
    const message = `"signature_header" has no effect, since ${sender} has headers of its own. Remove it.`;
    report.error('schema', below(start, 'webhook', 'signature_header'), message);
  }
  if (typeof status === 'string' && !isTemplate(status) && !/^[2-5]\d\d$/.test(status)) {
    const message = '"status" must be a status from 200 to 599, or a template such as "{{ outputs.status }}".';
    report.error('schema', below(start, 'webhook', 'reply', 'status'), message);
  }
}

/** Reports each trigger whose every run would be refused for its inputs. */
export function checkTriggerInputs(plan: Plan, spot: Spot, report: Report): void {
  const { cron, schedules = [], webhook } = plan.nodes.find((node): node is StartNode => node.type === 'start')!;
  const check = (inputs: JsonObject, at: Spot, advice: string, form?: InputsForm): void => {
    for (const problem of inputProblems(plan, withDefaults(plan, { ...inputs }), report, form))
      report.errorIfNew('invalid_input', at, `${problem} ${advice}`);
  };
  if (cron !== undefined)
    check({}, below(spot, 'cron'), 'A tick gives only defaults, unless you write schedules: [{cron, inputs}].');
  for (const [index, { inputs = {} }] of schedules.entries())
    check(inputs, below(spot, 'schedules', index, 'inputs'), 'A tick gives only the "inputs" of its schedule.');
  if (webhook) {
    const advice = 'A delivery gives only the "inputs" of its webhook, such as {id: start.body.id}.';
    check(webhook.inputs ?? {}, below(spot, 'webhook', 'inputs'), advice, 'expressions');
  }
}
