import type * as Api from '#libs/client';
import type { IterationView, RunStatus, RunView } from '#libs/engine';
import type { JsonObject } from '#libs/json';
import type { Diagnostic } from '#libs/flow';
import type { Moment, RunSummary, Skip } from '#libs/history';
import { ROLES } from '../bus/caller.js';

/** The JSON Schema of a reply, or `{media}` for one that is not JSON. */
export type Shape = JsonObject;

export const RUN_STATUSES: RunStatus[] = [
  ...(['queued', 'running', 'waiting', 'paused'] as const),
  ...(['completed', 'failed', 'halted', 'cancelled'] as const),
];
export const STEP_STATUSES = ['running', 'waiting', 'succeeded', 'failed', 'cancelled'];
export const ITERATION_STATUSES = ['running', 'returned', 'failed', 'broke', 'cancelled'];

export const text = { type: 'string' };
export const whole = { type: 'integer' };
export const flag = { type: 'boolean' };
export const mapping = { type: 'object' };
const amount = { type: 'number' };
const time = { type: 'string', format: 'date-time' };
const any = {};

export const ref = (name: string): Shape => ({ $ref: `#/components/schemas/${name}` });
export const list = (items: Shape): Shape => ({ type: 'array', items });
export const orNull = (shape: Shape): Shape => ({ ...shape, nullable: true });
export const page = (name: string): Shape => object({ items: list(ref(name)), next_cursor: orNull(text) });
const oneOf = (values: readonly string[]): Shape => ({ type: 'string', enum: [...values] });

/** With the reply's type given, the compiler holds the two to the same keys. */
export function object<Reply = JsonObject>(properties: NoInfer<{ [Key in keyof Reply]-?: Shape }>): Shape {
  return { type: 'object', properties };
}

const diagnostics = list(ref('Diagnostic'));
const stepError = orNull(object({ code: text, message: text }));
const validation = { ok: flag, diagnostics, estimate: amount, worst_case_steps: whole };
const flowVersion = { version: whole, committed_at: time, committed_by: text };
const flowSummary = { name: text, ...flowVersion, description: orNull(text), archived: flag, triggers: list(text) };
const apiKey = { id: text, name: text, role: oneOf(ROLES), created_at: time };
const organisation = {
  name: text,
  credits: object<Api.Credits>({ balance: orNull(amount), reserved: amount, spent: amount }),
  max_active_runs: orNull(whole),
};
const run = {
  ...{ id: text, flow: text, version: orNull(whole), status: oneOf(RUN_STATUSES), outcome: orNull(text) },
  ...{ retry_of: orNull(text), retried_by: orNull(text), started_at: time, ended_at: orNull(time) },
};
const step = {
  ...{ key: text, node: text, type: text, status: oneOf(STEP_STATUSES), outcome: orNull(text), output: any },
  ...{ error: stepError, attempts: whole, iteration_path: list(whole), within: orNull(text), reused: flag },
  ...{ started_at: time, ended_at: orNull(time), started_revision: whole, ended_revision: orNull(whole) },
  ...{ child: text, iteration: whole, edge_taken: any },
};

export const SHAPES: Record<string, Shape> = {
  Problem: object<Api.Problem>({ type: text, title: text, status: whole, detail: text, code: text, diagnostics }),
  Diagnostic: object<Diagnostic>({
    ...{ severity: oneOf(['error', 'warning']), code: text, node: orNull(text), message: text },
    ...{ line: orNull(whole), column: orNull(whole), file: text, excerpt: any },
  }),
  Identity: object<Api.Identity>({ organisation: text, name: text, role: oneOf(ROLES) }),
  Validation: object<Api.Validation>(validation),
  Commit: object<Api.Commit>({ ...validation, name: text, version: whole, changed: flag }),
  FlowVersion: object<Api.FlowVersion>(flowVersion),
  FlowSummary: object<Api.FlowSummary>(flowSummary),
  Flow: object<Api.Flow>({ ...flowSummary, source: text, inputs_schema: mapping, outcomes: list(text) }),
  Skip: object<Skip>({ key: text, at: time, scheduled_at: orNull(time), reason: text, message: orNull(text) }),
  Variable: object<Api.Variable>({ path: text, description: text }),
  ExpressionVerdict: object<Api.ExpressionVerdict>({ ok: flag, diagnostics, value: any }),
  RunSummary: object<RunSummary>({ ...run, error_code: orNull(text), parent_id: orNull(text) }),
  Run: object<Omit<RunView, 'steps'>>({
    ...{ ...run, outputs: orNull(mapping), vars: mapping, error: orNull(mapping), paused_before: orNull(text) },
    ...{ halted_reason: orNull(text), halted_at: orNull(text), waiting: list(mapping), uncompensated: list(text) },
    ...{ parent: orNull(object({ id: text, key: text })), scheduled_at: orNull(time), revision: whole },
    waits_again: list(text),
    usage: object<RunView['usage']>({ node_executions: whole, credits: amount, billed: mapping }),
  }),
  RunSource: object<Api.RunSource>({ breakpoints: list(text), plan: mapping, inputs: mapping, source: orNull(text) }),
  ListedStep: object<Api.ListedStep>({ ...step, truncated: flag }),
  Step: object<Api.Step>({ ...step, params: orNull(mapping), attempt_log: list(mapping) }),
  Iteration: object<IterationView & { truncated: true }>({
    ...{ index: whole, status: oneOf(ITERATION_STATUSES), item: any, value: any, error: any, truncated: flag },
  }),
  Event: object({ revision: whole, version: whole, type: text, truncated: flag }),
  Moment: object<Moment>({
    changes: list(mapping),
    ...{ run: ref('Run'), event: mapping, focus: list(mapping), nodes: mapping, loops: list(mapping), vars: mapping },
  }),
  Audit: object<Api.Audit>({ run: mapping, items: list(mapping), next_cursor: orNull(text) }),
  Approval: object<Api.Approval>({
    ...{ run_id: text, flow: text, key: text, prompt: text, since: time, payload_schema: orNull(mapping) },
  }),
  ApiKey: object<Api.ApiKey>(apiKey),
  NewApiKey: object({ ...apiKey, key: text }),
  Organisation: object<Api.Organisation>(organisation),
  NewOrganisation: object({ ...organisation, key: text }),
};
