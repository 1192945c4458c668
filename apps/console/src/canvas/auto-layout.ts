import { groupBy } from '../group-by.js';
import { columnsOf } from './columns.js';
import {
  cardSize,
  FRAME,
  GAP,
  isWithin,
  overhangOf,
  portY,
  type Box,
  type Shape,
  type Shapes,
  type Size,
} from './shapes.js';

/** A long chain wraps to a new row, so that it fits a window of this size without zooming far out. */
const WINDOW = { width: 1180, height: 540 };
/** The layout uses the longest rows that fit the window at this zoom. */
const GOOD_ZOOM = 0.8;
/** The layout tries each of these row widths, as multiples of the window's width. */
const ROW_WIDTHS = [6, 4, 2.5, 1.6, 1.25, 1];
const ROW_GAP = 64;

/** A link is an edge between two shapes of one level. A break has no outcome here, since it starts inside a frame. */
interface Link {
  from: Shape;
  outcome?: string;
  to: Shape;
  /** The link has this index among the flow's edges. */
  index: number;
}

/** Lays out each body on its own, innermost first, and then treats its frame as one big node. */
export function autoLayout(shapes: Shapes): Map<string, Box> {
  const links = groupBy(linksOf(shapes), ({ to }) => to);
  const boxes = new Map<string, Box>();

  function arrange(level: Shape[], stretches: number[]): Size {
    for (const shape of level) boxes.set(shape.id, { x: 0, y: 0, ...sizeOf(shape) });
    return new Level(level, links, boxes).arrange(stretches);
  }
  function sizeOf(shape: Shape): Size {
    if (!shape.children) return cardSize(shape);
    const body = arrange(shape.children, [1]);
    return {
      width: Math.max(FRAME.width, FRAME.left + body.width + FRAME.right),
      height: Math.max(FRAME.height, FRAME.top + body.height + FRAME.bottom),
    };
  }
  arrange(shapes.roots, ROW_WIDTHS);

  for (const { id, parent } of shapes.all.values()) {
    const [box, frame] = [boxes.get(id)!, parent && boxes.get(parent.id)];
    box.x = Math.round(box.x + (frame ? frame.x + FRAME.left : 0));
    box.y = Math.round(box.y + (frame ? frame.y + FRAME.top : 0));
  }
  return boxes;
}

function linksOf({ edges, of }: Shapes): Link[] {
  return edges.flatMap(({ from: fromId, outcome, to: toId, kind }, index): Link[] => {
    const [source, target] = [of(fromId)!, of(toId)!];
    if (kind === 'data' || isWithin(source, target)) return [];
    let from = source;
    while (from.parent && !isWithin(target, from.parent)) from = from.parent;
    let to = target;
    while (to.parent && to.parent !== from.parent) to = to.parent;
    return from === to ? [] : [{ from, outcome: from === source ? outcome : undefined, to, index }];
  });
}

/** A level holds the shapes that are directly in one frame, or outside all frames. */
class Level {
  constructor(
    private readonly shapes: Shape[],
    private readonly incoming: Map<Shape, Link[]>,
    private readonly boxes: Map<string, Box>,
  ) {}

  arrange(stretches: number[]): Size {
    const blocks = this.blocks();
    const placeAt = (stretch: number): Size => this.place(this.rowsOf(blocks, stretch * WINDOW.width));
    const zooms = stretches
      .map(placeAt)
      .map(({ width, height }) => Math.min(WINDOW.width / width, WINDOW.height / height, GOOD_ZOOM));
    return placeAt(stretches[zooms.indexOf(Math.max(...zooms))]!);
  }

  private place(rows: Shape[][][]): Size {
    const size = { width: 0, height: -ROW_GAP };
    for (const row of rows) {
      const placed = new Set<Shape>();
      let x = 0;
      for (const column of row) {
        this.stack(column, x, placed);
        x += this.widthOf(column);
      }
      const boxes = [...placed].map((shape) => this.box(shape));
      const shift = size.height + ROW_GAP - Math.min(...boxes.map(({ y }) => y));
      for (const box of boxes) {
        box.y += shift;
        size.height = Math.max(size.height, box.y + box.height);
      }
      size.width = Math.max(size.width, x - GAP.x);
    }
    return size;
  }

  /** Groups the columns that must stay in one row. A row may end only where all onward edges go to one node. */
  private blocks(): Shape[][][] {
    const links = this.shapes.flatMap((shape) => this.linksTo(shape));
    const columns = columnsOf(this.shapes, links);
    const indexOf = new Map(columns.flatMap((column, index) => column.map((shape) => [shape, index] as const)));
    // For the column where an edge starts, this holds the first later column that may begin a row.
    const freeFrom = columns.map(() => 0);
    for (const { from, to } of links) {
      const [start, end] = [indexOf.get(from)!, indexOf.get(to)!];
      const first = Math.min(start, end);
      freeFrom[first] = Math.max(freeFrom[first]!, end, start + 1);
    }
    const blocks: Shape[][][] = [];
    let free = 0;
    for (const [index, column] of columns.entries()) {
      if (index > 0 && (index < free || column.length > 1)) blocks.at(-1)!.push(column);
      else blocks.push([column]);
      free = Math.max(free, freeFrom[index]!);
    }
    return blocks;
  }

  private rowsOf(blocks: Shape[][][], rowWidth: number): Shape[][][] {
    const rows: Shape[][][] = [];
    let left = 0;
    for (const block of blocks) {
      const width = block.reduce((sum, column) => sum + this.widthOf(column), 0);
      if (width - GAP.x > left) {
        rows.push([]);
        left = rowWidth;
      }
      rows.at(-1)!.push(...block);
      left -= width;
    }
    return rows;
  }

  /** Puts each shape level with the port that leads to it, as nearly as its neighbours allow. */
  private stack(column: Shape[], x: number, placed: Set<Shape>): void {
    const targets = column.map((shape) => {
      const sources = this.linksTo(shape).filter(({ from }) => placed.has(from));
      const levels = sources.map(({ from, outcome }) => {
        const { y, height } = this.box(from);
        return y + (outcome === undefined ? height : portY(from, height, outcome));
      });
      const box = this.box(shape);
      const level = levels.length > 0 ? Math.min(...levels) : 0;
      return { box, level, order: sources[0]?.index ?? 0, y: level - portY(shape, box.height) };
    });
    let bottom = -Infinity;
    let pushed = 0;
    for (const { box, y } of targets.sort((a, b) => a.level - b.level || a.order - b.order)) {
      box.x = x;
      box.y = Math.max(y, bottom + GAP.y);
      bottom = box.y + box.height;
      pushed += box.y - y;
    }
    for (const { box } of targets) box.y -= pushed / targets.length;
    for (const shape of column) placed.add(shape);
  }

  private widthOf(column: Shape[]): number {
    const fanning = Math.min(column.length - 1, 3) * 8;
    return Math.max(...column.map((shape) => this.box(shape).width + overhangOf(shape))) + GAP.x + fanning;
  }

  private linksTo(shape: Shape): Link[] {
    return this.incoming.get(shape) ?? [];
  }

  private box({ id }: Shape): Box {
    return this.boxes.get(id)!;
  }
}
