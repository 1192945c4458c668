import { quote, type Report } from '../diagnostic.js';
import { flood } from '../walks.js';
import { successorsOf, type Region, type Vertex } from './graph.js';

/** Stands for two or more branches. */
const SEVERAL = -1;

/** Checks that forks and joins pair up, and that two branches cannot enter one loop. */
export function checkForks(region: Region, report: Report): void {
  // Inner forks come first, so that an outer one can step over them.
  const forks = region.members.filter(({ type }) => type === 'fork').reverse();
  const isInDoubt = region.members.some((member) => member.doubtful || member.rival || isLostJoin(member));
  const mustGather = region.head !== undefined && !isInDoubt;
  /** Forks that no token can leave except through their join. */
  const closed = new Set<Vertex>();

  for (const join of region.members) {
    if (join.type === 'join' && join.partner?.region && join.partner.region !== region) reportBypass(join, report);
  }
  for (const fork of forks) {
    const join = fork.partner;
    if (join?.region !== region) {
      const mend = `Lead its branches to {type: join, fork_ref: ${fork.node}} before they return.`;
      if (mustGather) report.error('fork_pairing', fork, `A fork in a loop needs its join in the same body. ${mend}`);
      continue;
    }
    const between = nodesBetween(fork, join);
    if (between === undefined) {
      if (!isInDoubt || fork.links.length > 0) reportBypass(join, report);
      continue;
    }
    for (const vertex of between) vertex.forkedBy ??= fork;
    const leaks = (vertex: Vertex): boolean =>
      !(closed.has(vertex) && between.has(vertex.partner!)) &&
      (vertex.returns || successorsOf(vertex).some((next) => next !== join && !between.has(next)));
    const leak = [...between].find(leaks) ?? (fork.breaks.length > 0 ? fork : undefined);
    if (leak === undefined || mustGather) closed.add(fork);
    if (leak !== undefined && mustGather) {
      const problem = `A path from ${quote(leak.node)} misses the join ${quote(join.node)}.`;
      report.error('fork_pairing', fork, `${problem} In a loop, lead every branch to the join.`);
    }
  }
  if (forks.length > 0) checkLoopEntries(region, forks, closed, report);
}

function isLostJoin({ type, partner }: Vertex): boolean {
  return type === 'join' && partner === undefined;
}

function reportBypass(join: Vertex, report: Report): void {
  const fork = quote(join.partner!.node);
  const problem = `This join can be reached without passing its fork ${fork} in the same body.`;
  report.error('fork_pairing', join, `${problem} Lead only the branches of ${fork} to it.`);
}

/**
 * The fork and the nodes on paths from it to its join, less the insides of inner pairs. Undefined if some path to the
 * join does not come from the fork.
 */
function nodesBetween(fork: Vertex, join: Vertex): Set<Vertex> | undefined {
  const between = new Set([fork, ...join.linkedFrom]);
  for (const vertex of between) {
    if (vertex === fork) continue;
    if (vertex === join || vertex.order < fork.order || vertex.region!.entries.has(vertex)) return undefined;
    const isInnerJoin = vertex.type === 'join' && vertex.partner?.region === vertex.region;
    for (const previous of isInnerJoin ? [vertex.partner!] : vertex.linkedFrom) between.add(previous);
  }
  return between;
}

function checkLoopEntries(region: Region, forks: Vertex[], closed: ReadonlySet<Vertex>, report: Report): void {
  const upstream = (seeds: Vertex[]): Set<Vertex> => flood(seeds, ({ linkedFrom }) => linkedFrom);
  const beforeHead = upstream(region.members.filter(({ isHead }) => isHead));
  // Two branches can meet only where two edges do, which spares most forks a search.
  const beforeMeeting = upstream([...beforeHead].filter(({ linkedFrom }) => linkedFrom.length > 1));
  const reported = new Set<Vertex>();

  for (const fork of forks) {
    const branchAt = new Map<Vertex, number>();
    const queue: Vertex[] = [];
    const arrive = (vertex: Vertex, branch: number): void => {
      const before = branchAt.get(vertex);
      if (vertex === fork || before === branch || before === SEVERAL) return;
      if (!(branch === SEVERAL ? beforeHead : beforeMeeting).has(vertex)) return;
      // The fork's own join, or an outer one, leaves a single token.
      if (vertex.type === 'join' && !branchAt.has(vertex.partner!)) return;
      branchAt.set(vertex, before === undefined ? branch : SEVERAL);
      queue.push(vertex);
    };
    const branches = successorsOf(fork);
    if (branches.filter((first) => beforeMeeting.has(first)).length > 1) branches.forEach(arrive);
    for (const vertex of queue) {
      const branch = branchAt.get(vertex)!;
      if (branch !== SEVERAL || !vertex.isHead) {
        const stepsOver = branch !== SEVERAL && closed.has(vertex);
        for (const next of stepsOver ? [vertex.partner!] : successorsOf(vertex)) arrive(next, branch);
      } else if (!reported.has(vertex)) {
        reported.add(vertex);
        const problem = `Two branches of ${quote(fork.node)} can both enter ${quote(vertex.node)}.`;
        report.error('concurrent_loop_entry', vertex, `${problem} Join them first, or give each a loop of its own.`);
      }
    }
  }
}
