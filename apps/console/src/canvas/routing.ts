import { overlaps, type Box, type Point } from './shapes.js';

const CLEARANCE = 12;
const STUB = 20;
const CORNER = 10;
/** A curve into or out of a lane is this wide. */
const BEND = 44;

export interface Route {
  path: string;
  middle: Point;
}

/**
 * Finds a path that leaves to the right and arrives from the left. Where a curve would cross a box, the path follows a
 * horizontal lane. `aside` adds distance from the boxes, which keeps the path off other edges' lanes.
 */
export function route(from: Point, to: Point, obstacles: Box[], aside: number): Route {
  const span = to.x - from.x;
  if (span < STUB / 2) return routeBack(from, to, obstacles, CLEARANCE + 6 + aside);
  const area = { x: from.x + STUB, y: Math.min(from.y, to.y), width: span - 2 * STUB, height: Math.abs(to.y - from.y) };
  if (span < 3 * BEND || !obstacles.some((box) => overlaps(area, box))) {
    return { path: `M${from.x} ${from.y}${curve(from, to)}`, middle: { x: from.x + span / 2, y: (from.y + to.y) / 2 } };
  }
  const y = freeLane(area.x, area.x + area.width, from, to, obstacles, CLEARANCE + aside);
  const path = `M${from.x} ${from.y}${curve(from, { x: from.x + BEND, y })}H${to.x - BEND}${curve({ x: to.x - BEND, y }, to)}`;
  return { path, middle: { x: from.x + span / 2, y } };
}

/** Gives the left and right bounds of a path. Only a box between them can be in its way. */
export function sidesOf(fromX: number, toX: number): [left: number, right: number] {
  return toX - fromX < STUB / 2 ? [toX - STUB, fromX + STUB] : [fromX + STUB, toX - STUB];
}

function routeBack(from: Point, to: Point, obstacles: Box[], room: number): Route {
  const [left, right] = sidesOf(from.x, to.x);
  const y = freeLane(left, right, from, to, obstacles, room);
  const corners = [
    { x: right, y: from.y },
    { x: right, y },
    { x: left, y },
    { x: left, y: to.y },
  ];
  return { path: rounded([from, ...corners, to]), middle: { x: (left + right) / 2, y } };
}

/** Finds the y of the horizontal lane that crosses no box and makes the smallest detour. */
function freeLane(left: number, right: number, from: Point, to: Point, obstacles: Box[], room: number): number {
  const between = obstacles.filter(({ x, width }) => x < right && x + width > left);
  const lanes = new Set([from.y, to.y]);
  for (const { y, height } of between) lanes.add(y + height + room).add(y - room);
  const detour = (y: number): number => Math.abs(y - from.y) + Math.abs(y - to.y);
  const isFree = (lane: number): boolean =>
    between.every(({ y, height }) => lane <= y - room || lane >= y + height + room);
  return [...lanes].sort((a, b) => detour(a) - detour(b)).find(isFree)!;
}

function curve(from: Point, to: Point): string {
  const x = (from.x + to.x) / 2;
  return `C${x} ${from.y} ${x} ${to.y} ${to.x} ${to.y}`;
}

/** Draws straight lines through the points, with round corners. */
export function rounded(points: Point[]): string {
  const near = (corner: Point, other: Point): string => {
    const share = Math.min(0.5, CORNER / Math.hypot(other.x - corner.x, other.y - corner.y));
    return `${corner.x + (other.x - corner.x) * share} ${corner.y + (other.y - corner.y) * share}`;
  };
  const parts = points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    if (!before || !after) return `${before ? 'L' : 'M'}${point.x} ${point.y}`;
    return `L${near(point, before)}Q${point.x} ${point.y} ${near(point, after)}`;
  });
  return parts.join('');
}
