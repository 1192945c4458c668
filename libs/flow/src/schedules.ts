import type { PlanBundle, PlanSchedule, StartNode } from './plan.js';
import { Schedule } from './schedule.js';

export interface UpcomingTicks {
  cron: string;
  timezone: string;
  /** These are the next three ticks, in ISO 8601 with the zone's offset. */
  next: string[];
}

const TICKS_SHOWN = 3;

/** Lists the schedules of a start node, however it gives them. */
export function schedulesOf(start: StartNode | undefined): Required<PlanSchedule>[] {
  if (start?.trigger !== 'schedule') return [];
  return (start.schedules ?? [{ cron: start.cron! }]).map(({ cron, timezone = start.timezone!, inputs = {} }) => ({
    cron,
    timezone,
    inputs,
  }));
}

/** Says when a flow's schedules fire next, so that its author can see a misread pattern. Undefined if it has none. */
export function upcomingTicks(bundle: PlanBundle | undefined, now: number): UpcomingTicks[] | undefined {
  const schedules = schedulesOf(bundle?.plans[bundle.entry]!.nodes.find((node) => node.type === 'start'));
  if (schedules.length === 0) return undefined;
  return schedules.map((schedule) => ticksAfter(schedule, now));
}

export function ticksAfter({ cron, timezone }: Required<PlanSchedule>, now: number): UpcomingTicks {
  const schedule = new Schedule(cron, timezone);
  const next: string[] = [];
  let at: number | undefined = now;
  while (next.length < TICKS_SHOWN && (at = schedule.after(at)) !== undefined) next.push(schedule.localTimeOf(at));
  return { cron, timezone, next };
}
