import { listOf, type Report } from '../diagnostic.js';
import { cyclesOf, reachable } from '../walks.js';
import { isAfter, isLane, outcomeKey, successorsOf, type Link, type Region, type Vertex } from './graph.js';

/** Warns of each cycle of plain edges in a region, and marks the nodes that the cycle runs more than once. */
export function checkCycles(region: Region, report: Report): void {
  const sidePaths: Vertex[] = [];
  for (const cycle of cyclesOf(region.members, successorsOf)) {
    const members = new Set(cycle);
    for (const vertex of cycle) vertex.repeats = true;
    for (const first of sidePathsOf(members)) sidePaths.push(first);
    if (cycle.some(({ secondRegion }) => secondRegion)) continue;
    const names = listOf(cycle.map(({ node }) => node));
    const fix = 'Only the budget limits how often it repeats. Make sure that it ends, or use a loop.';
    report.warn('cycle', cycle[0]!, `There is a cycle through ${names}. ${fix}`);
  }
  for (const vertex of reachable(sidePaths, successorsOf)) vertex.repeats = true;
}

/**
 * Finds the first node of each path that leaves a cycle while another token stays on it. Such a path can run many
 * times, whereas an exit is taken only once.
 */
function sidePathsOf(cycle: ReadonlySet<Vertex>): Vertex[] {
  const exits: Vertex[] = [];
  const sidePaths: Vertex[] = [];
  let multiplies = false;
  for (const vertex of cycle) {
    const staying = vertex.links.filter(({ to }) => cycle.has(to));
    const stays = new Set(staying.map(({ edge }) => outcomeKey(edge)));
    const own = vertex.type === 'branch' ? staying : [];
    const [laneStays, afterStays] = [own.some(({ edge }) => isLane(edge)), own.some(({ edge }) => isAfter(edge))];
    const isGathered = vertex.forkedBy !== undefined && cycle.has(vertex.forkedBy);
    if (!isGathered && (stays.size < staying.length || (laneStays && afterStays))) multiplies = true;

    const leavesATokenBehind = ({ edge }: Link): boolean =>
      isGathered || stays.has(outcomeKey(edge)) || (laneStays && isAfter(edge)) || (afterStays && isLane(edge));
    for (const link of vertex.links) {
      if (!cycle.has(link.to)) (leavesATokenBehind(link) ? sidePaths : exits).push(link.to);
    }
  }
  return multiplies ? [...sidePaths, ...exits] : sidePaths;
}
