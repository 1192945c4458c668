import { quote } from '#libs/json';
import type { Report } from '../diagnostic.js';
import type { Region, Vertex } from './graph.js';

/** Warns of each monitor whose token reaches a join of `mode: any` with nothing to wait for on the way. */
export function checkMonitors({ members }: Region, report: Report): void {
  const races = members.filter(({ fields }) => fields?.type === 'join' && fields.mode === 'any');
  const joinAfter = new Map(races.map((join) => [join, join]));
  for (const [vertex, join] of joinAfter) {
    for (const previous of vertex.linkedFrom) {
      if (joinAfter.has(previous) || !(isMonitor(previous) || previous.type === 'set_vars')) continue;
      joinAfter.set(previous, join);
      if (!isMonitor(previous)) continue;
      const problem = `A monitor passes its token on at once, so this one wins the race at ${quote(join.node)} before it has a sample.`;
      report.add('warning', 'monitor_wins', previous, `${problem} Put it before a step of another branch.`);
    }
  }
}

function isMonitor({ fields }: Vertex): boolean {
  return fields?.type === 'step' && fields.until_join !== undefined;
}
