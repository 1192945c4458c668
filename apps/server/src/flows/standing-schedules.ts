import { canonical } from '#libs/expression';
import { schedulesOf, type PlanSchedule, type StartNode } from '#libs/flow';

/** A schedule keeps its name for as long as its flow has it unchanged, and is not archived. */
export type StandingSchedule = Required<PlanSchedule> & { name: string };

/** Gives a flow's schedules by their contents. Those that are not among the `earlier` are named for the revision. */
export function standingSchedules(
  start: StartNode | undefined,
  revision: number,
  earlier?: ReadonlyMap<string, StandingSchedule>,
): Map<string, StandingSchedule> {
  return new Map(
    schedulesOf(start).map((schedule, index) => {
      const contents = canonical(schedule);
      const name = index === 0 ? `${revision}` : `${revision}.${index}`;
      return [contents, earlier?.get(contents) ?? { ...schedule, name }];
    }),
  );
}
