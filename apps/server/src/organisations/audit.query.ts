import { PAGE_SIZE, type Page } from '#libs/history';
import { Refusal } from '#libs/runtime';
import { Handles, query } from '../bus/operation.js';
import { AuditTrail, type AuditEntry } from '../core/audit-trail.js';
import { boolean, page, reply, string, time } from '../schema/replies.js';
import { paging, request } from '../schema/requests.js';

export class ListActions extends query({
  summary: 'List who committed, cancelled, retried, deleted or changed what, newest first',
  role: 'admin',
  route: 'GET /v1/audit',
  request: request(paging, 'PageRequest'),
  reply: page(
    'ActionPage',
    reply('Action', {
      at: time,
      by: string.describe("The key's name."),
      key_id: string.nullable(),
      action: string,
      subject: string.describe("The flow's, key's or secret's name, or the run's or key's id.").nullable(),
      result: string.describe('The version, run or key that the action made.').nullable(),
      certain: boolean.describe('False if the action is under way, or the server failed during it.'),
    }),
  ),
}) {}

@Handles(ListActions)
export class ListActionsHandler {
  constructor(private readonly trail: AuditTrail) {}

  async execute({ caller, input: { cursor, limit = PAGE_SIZE } }: ListActions): Promise<Page<AuditEntry>> {
    if (cursor !== undefined && !/^\d{1,15}$/.test(cursor))
      throw Refusal.of('usage', 'cursor must be the next_cursor of the page before.');
    const { items, next } = await this.trail.page(
      caller.organisation,
      limit,
      cursor === undefined ? undefined : +cursor,
    );
    return { items, next_cursor: next > 0 ? String(next) : null };
  }
}
