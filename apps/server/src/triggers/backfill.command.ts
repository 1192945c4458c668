import { Inject } from '@nestjs/common';
import { timeOf } from '#libs/engine';
import { readIso } from '#libs/expression';
import { Schedule } from '#libs/flow';
import type { JsonObject } from '#libs/json';
import { Refusal, type Clock } from '#libs/runtime';
import { Bus } from '../bus/bus.js';
import { command, Handles } from '../bus/operation.js';
import { CLOCK } from '../core/lifecycle.js';
import { Tenants } from '../core/tenants.js';
import { flowName } from '../flows/flows.schemas.js';
import type { StandingSchedule } from '../flows/standing-schedules.js';
import { StartRun } from '../runs/start.commands.js';
import { boolean, reply, string, time } from '../schema/replies.js';
import { flag, request, text } from '../schema/requests.js';
import { tickKey } from './ticks.js';

const TICKS_MAX = 10_000;
const DAY_MS = 86_400_000;

type PastTick = { at: number; inputs: JsonObject };
type Filled = { scheduled_at: string; run_id: string | null; started: boolean };

const bound = (description: string): ReturnType<typeof text> =>
  text(`${description} Without an offset, it is in the schedule's time zone.`).refine(
    (given) => readIso(given) !== undefined,
    'must be a date or a time in ISO 8601, such as 2027-03-01 or 2027-03-01T09:00:00Z',
  );

export class BackfillFlow extends command({
  summary: "Start a schedule's past ticks that have had no run",
  role: 'run',
  route: 'POST /v1/flows/:name/backfill',
  audit: { action: 'backfill', subject: 'name' },
  request: request({
    name: flowName,
    from: bound('The first date or time.'),
    to: bound('The last date or time. A date includes its whole day.'),
    dry_run: flag('Only lists the ticks.'),
  }),
  reply: reply('Backfill', {
    ticks: reply('BackfilledTick', {
      scheduled_at: time,
      run_id: string.describe('Null if the run has been pruned, and in a dry run.').nullable(),
      started: boolean.describe('False if the tick had a run already.'),
    }).array(),
  }),
}) {}

@Handles(BackfillFlow)
export class BackfillFlowHandler {
  constructor(
    @Inject(CLOCK) private readonly clock: Clock,
    private readonly tenants: Tenants,
    private readonly bus: Bus,
  ) {}

  async execute({ caller, input, context }: BackfillFlow): Promise<{ ticks: Filled[] }> {
    const { name, dry_run } = input;
    const { entry, flow } = await this.tenants.of(caller.organisation).flows.find(name);
    if (entry.schedules.size === 0) throw Refusal.of('usage', `The flow ${name} has no schedule.`);
    const ticks: Filled[] = [];
    for (const [once, { at, inputs }] of ticksBetween(entry.schedules.values(), input, this.clock.now())) {
      if (context.signal?.aborted) break;
      const tick: Filled = { scheduled_at: timeOf(at), run_id: null, started: false };
      ticks.push(tick);
      if (dry_run) continue;
      const asTick = { once, scheduled_at: at, alwaysQueue: true, onNew: () => (tick.started = true) };
      try {
        tick.run_id = (await this.bus.send(new StartRun(caller, { name, version: flow.version, inputs }, asTick))).id;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        if (error.code === 'pruned') continue;
        const advice = 'The ticks before it have their runs. Send the same backfill again to go on.';
        throw Refusal.of(error.code, `The tick of ${tick.scheduled_at} was refused. ${error.message} ${advice}`);
      }
    }
    return { ticks };
  }
}

/** Gives the ticks up to now in order, each under its key. */
function ticksBetween(
  schedules: Iterable<StandingSchedule>,
  { from, to }: { from: string; to: string },
  now: number,
): [key: string, tick: PastTick][] {
  const ticks = new Map<string, PastTick>();
  for (const { cron, timezone, inputs } of schedules) {
    const schedule = new Schedule(cron, timezone);
    const instantOf = (given: string, days = 0): number => {
      const { wall, offset } = readIso(given)!;
      return offset === undefined ? schedule.firstInstantOf(wall + days * DAY_MS) : wall - offset;
    };
    const first = instantOf(from);
    const last = /^\d{4}-\d\d-\d\d$/.test(to.trim()) ? instantOf(to, 1) - 1 : instantOf(to);
    if (first > last) throw Refusal.of('usage', 'from must not be later than to.');
    for (let at = first - 1; (at = schedule.after(at) ?? Infinity) <= Math.min(last, now);) {
      if (ticks.set(tickKey(at, inputs), { at, inputs }).size > TICKS_MAX)
        throw Refusal.of('usage', `A backfill may have at most ${TICKS_MAX} ticks. Split the range.`);
    }
  }
  return [...ticks].sort(([, a], [, b]) => a.at - b.at);
}
