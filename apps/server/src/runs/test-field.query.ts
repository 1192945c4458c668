import { z } from 'zod';
import type { Draft } from '#libs/engine';
import { lintValue } from '#libs/flow';
import { testField, type FieldValue, type Page } from '#libs/history';
import { isJsonObject } from '#libs/json';
import { Refusal } from '#libs/runtime';
import { TenantHandler } from '../bus/handler.js';
import { Handles, query } from '../bus/operation.js';
import * as flowSchemas from '../flows/flows.schemas.js';
import { fieldsOf, int, json, mark, page, reply, string } from '../schema/replies.js';
import { paging, request, text, value } from '../schema/requests.js';
import { runId } from './runs.schemas.js';

type Assignments = NonNullable<Draft['earlier']>;

const isAssignment = (given: unknown): boolean =>
  isJsonObject(given) && typeof given.name === 'string' && typeof given.expr === 'string';

export class TestField extends query({
  summary: "Evaluate a text in the place of a flow's field, at each moment at which a run evaluated that field",
  // An expression sees what masking hides.
  role: 'admin',
  route: 'POST /v1/runs/:id/test-field',
  request: request({
    id: runId,
    node: text("The field's node. The flow's outputs have none.").optional(),
    field: text('The path of the field in its node, such as `collect`, `params.url` or `retry.when`; or `outputs`.'),
    expression: flowSchemas.expression.describe('The text, if the field is an expression.').optional(),
    template: value('The value, if the field is a template.').optional(),
    earlier: (value('For `assignments`, the `{name, expr}` of each that comes first.') as z.ZodType<Assignments>)
      .refine((given) => Array.isArray(given) && given.every(isAssignment), 'must be a list of {name, expr}')
      .optional(),
    ...paging,
  }),
  reply: page(
    'FieldValuePage',
    reply(
      'FieldValue',
      fieldsOf<FieldValue>()({
        key: string.nullable(),
        iteration_path: int.array(),
        revision: int,
        value: json.optional(),
        error: string.optional(),
        stand_ins: mark,
      }),
    ),
  ),
}) {}

@Handles(TestField)
export class TestFieldHandler extends TenantHandler {
  async execute({ caller, input }: TestField): Promise<Page<FieldValue>> {
    const { id, node, expression, template, earlier } = input;
    const field = input.field.split('.');
    if ((node === undefined) !== (field[0] === 'outputs'))
      throw Refusal.of('usage', 'Give a node for every field but outputs.');
    if ((expression === undefined) === (template === undefined))
      throw Refusal.of('usage', 'Give an expression or a template.');
    const diagnostics = lintValue(expression ?? template!, {
      holds: expression === undefined ? 'template' : 'expression',
      helpers: true,
    });
    if (diagnostics.length > 0) throw new Refusal(diagnostics);
    const draft = { node, field, earlier, ...(expression === undefined ? { template: template! } : { expression }) };
    return testField(this.tenantOf(caller).runtime.reader, id, draft, input);
  }
}
