import { Inject } from '@nestjs/common';
import type { z } from 'zod';
import { ticksAfter } from '#libs/flow';
import type { Page } from '#libs/history';
import type { Clock } from '#libs/runtime';
import { Handles, query } from '../bus/operation.js';
import { Infrastructure } from '../core/infrastructure.js';
import { CLOCK } from '../core/lifecycle.js';
import { Tenants } from '../core/tenants.js';
import { Skip, UpcomingTicks } from '../flows/flows.schemas.js';
import { pageByName } from '../flows/page-by-name.js';
import { mapping, page, reply, string } from '../schema/replies.js';
import { paging, request } from '../schema/requests.js';

const ScheduledFlow = reply('ScheduledFlow', {
  name: string,
  schedules: reply('FlowSchedule', { ...UpcomingTicks.shape, inputs: mapping }).array(),
  last_skip: Skip.nullable().describe('The latest start or tick that was turned away.'),
});

export class ListSchedules extends query({
  summary: 'List the flows that have schedules, with their next ticks',
  role: 'read',
  route: 'GET /v1/schedules',
  request: request(paging, 'PageRequest'),
  reply: page('ScheduledFlowPage', ScheduledFlow),
}) {}

@Handles(ListSchedules)
export class ListSchedulesHandler {
  constructor(
    @Inject(CLOCK) private readonly clock: Clock,
    private readonly tenants: Tenants,
    private readonly infrastructure: Infrastructure,
  ) {}

  async execute({ caller: { organisation }, input }: ListSchedules): Promise<Page<z.output<typeof ScheduledFlow>>> {
    const all = await this.tenants.of(organisation).flows.all();
    const { items, next_cursor } = pageByName(
      all.filter(({ archived, schedules }) => !archived && schedules.size > 0),
      input,
    );
    const now = this.clock.now();
    const flows = items.map(async ({ latest: { name }, schedules }) => ({
      name,
      schedules: Array.from(schedules.values(), (one) => ({ ...ticksAfter(one, now), inputs: one.inputs })),
      last_skip: (await this.infrastructure.history.skips(organisation, name, { limit: 1 })).items[0] ?? null,
    }));
    return { items: await Promise.all(flows), next_cursor };
  }
}
