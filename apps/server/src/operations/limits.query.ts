import type { Runtime } from '#libs/runtime';
import { TenantHandler } from '../bus/handler.js';
import { Handles, query } from '../bus/operation.js';
import { bigCount, fieldsOf, int, message, number, string } from '../schema/replies.js';
import { request, text } from '../schema/requests.js';

type LimitView = Awaited<ReturnType<Runtime['limiter']['list']>>[number];

const LIMITS_LISTED = 1000;

const WaitingRun = message('WaitingRun', { run_id: string, waiting: int });

const Limit = message(
  'Limit',
  fieldsOf<LimitView>()({
    key: string,
    concurrency: bigCount.nullable(),
    rate: number.nullable(),
    per_seconds: number,
    running: int.describe('The attempts in flight, on all servers.'),
    waiting: int.describe('The attempts that wait for their turn, on all servers.'),
    runs: WaitingRun.array().describe('Up to 10 of the root runs that wait.'),
    held_until: string.nullable().describe('A `Retry-After` holds the key back until this time.'),
  }),
);

export class ListLimits extends query({
  summary: 'List the shared limits that are in use, the longest queue first',
  role: 'read',
  route: 'GET /v1/limits',
  request: request({ prefix: text('Lists only the keys that begin with this.', { max: 256 }).optional() }),
  reply: message('Limits', {
    items: Limit.array().describe(`At most ${LIMITS_LISTED} keys are given.`),
    total: int.describe('So many keys match.'),
  }),
}) {}

@Handles(ListLimits)
export class ListLimitsHandler extends TenantHandler {
  async execute({ caller, input: { prefix = '' } }: ListLimits): Promise<{ items: LimitView[]; total: number }> {
    const limits = await this.tenantOf(caller).runtime.limiter.list();
    const matching = limits.filter(({ key }) => key.startsWith(prefix));
    return { items: matching.slice(0, LIMITS_LISTED), total: matching.length };
  }
}
