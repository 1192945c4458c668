import type { ExpressionVerdict } from '#libs/client';
import { compileExpression, ExpressionError } from '#libs/expression';
import { lintExpression } from '#libs/flow';
import { Moments, Steps } from '#libs/history';
import { Refusal } from '#libs/runtime';
import { demand } from '../bus/caller.js';
import { TenantHandler } from '../bus/handler.js';
import { Handles, query } from '../bus/operation.js';
import { boolean, ExpressionDiagnostic, json, reply } from '../schema/replies.js';
import { flag, request, text, whole } from '../schema/requests.js';
import * as schemas from './flows.schemas.js';

export class CheckExpression extends query({
  summary: 'Lint an expression, or evaluate it against a run',
  role: 'read',
  route: 'POST /v1/flows/validate-expression',
  request: request(
    {
      expression: schemas.expression,
      run_id: text('Evaluates the expression against this run, which needs the admin role.').optional(),
      key: text('Evaluates it at this execution of the run.').optional(),
      at_start: flag('With `key`, evaluates it as that execution began, and not as it ended.'),
      revision: whole('Evaluates it after this event of the run.', 1).optional(),
    },
    'ExpressionRequest',
  ),
  reply: reply('ExpressionVerdict', { ok: boolean, diagnostics: ExpressionDiagnostic.array(), value: json.optional() }),
  tool: { name: 'eddy_check_expression' },
}) {}

@Handles(CheckExpression)
export class CheckExpressionHandler extends TenantHandler {
  async execute({ caller, input }: CheckExpression): Promise<ExpressionVerdict> {
    const { run_id, key, at_start, revision } = input;
    // An expression sees what masking hides.
    if (run_id !== undefined) demand(caller, { role: 'admin' });
    if (run_id === undefined && (key ?? revision) !== undefined)
      throw Refusal.of('usage', 'key and revision need a run_id.');
    if (key !== undefined && revision !== undefined) throw Refusal.of('usage', 'Give key or revision, not both.');
    if (at_start && key === undefined) throw Refusal.of('usage', 'at_start needs key, the key of an execution.');

    const diagnostics = lintExpression(input.expression);
    const ok = diagnostics.every(({ severity }) => severity !== 'error');
    if (!ok || run_id === undefined) return { ok, diagnostics };
    const { reader } = this.tenantOf(caller).runtime;
    const expression = compileExpression(input.expression);
    try {
      const value = await (key === undefined
        ? new Moments(reader, run_id).evaluate(expression, revision)
        : new Steps(reader, run_id).evaluate(key, expression, at_start));
      return { ok, diagnostics, value };
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      const { message, offset, length } = error;
      const failure = { ...Refusal.of('expression_error', message).diagnostics[0]!, offset, length };
      return { ok: false, diagnostics: [...diagnostics, failure] };
    }
  }
}
