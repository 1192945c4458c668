import { BaseEdge, EdgeLabelRenderer, useReactFlow, type EdgeProps } from '@xyflow/react';
import { Plus, Trash2 } from 'lucide-react';
import { memo, use, type ReactNode } from 'react';
import { IconButton } from '../ui/button.js';
import { ActionsContext, PictureContext } from './context.js';
import { HANDLE, type CanvasEdge } from './elements.js';
import { route, sidesOf } from './routing.js';
import { EXIT, isWithin, FRAME, type Box, type Shape } from './shapes.js';

/** A data edge runs a little below the control edge that often joins the same two nodes. */
const DATA_DROP = 14;
/** The line stops this far short of its target, under the arrowhead. */
const ARROW = 5;

export const Wire = memo(function Wire(props: EdgeProps<CanvasEdge>): ReactNode {
  const { source, target, sourceX, sourceY, targetX, targetY, targetHandleId, selected } = props;
  const { edge, fired } = props.data!;
  const { all, boxes } = use(PictureContext);
  const actions = use(ActionsContext);
  const flow = useReactFlow();

  const [from, to] = [all.get(source), all.get(target)];
  const startsInside = edge.kind !== 'data' && from?.children && from.main?.outcome === edge.outcome;
  const obstacles: Box[] = [];
  const [left, right] = sidesOf(sourceX, targetX - ARROW);
  for (const [id, placed] of boxes) {
    const isOwn = id === source || id === target;
    if (!isOwn && (placed.x >= right || placed.x + placed.width + EXIT.width <= left)) continue;
    const shape = all.get(id)!;
    const holdsAnEnd = shape.children && (isWithin(from?.parent, shape) || isWithin(to?.parent, shape));
    // The picture's boxes are out of date while a node is dragged.
    const box = isOwn ? { ...placed, ...flow.getInternalNode(id)?.internals.positionAbsolute } : placed;
    if (holdsAnEnd || (shape === from && startsInside) || (shape === to && targetHandleId === HANDLE.end)) {
      if (edge.kind === 'break') obstacles.push(...frameControlsOf(shape, box));
    } else obstacles.push(shape.children ? { ...box, width: box.width + EXIT.width } : box);
  }
  const drop = edge.kind === 'data' ? DATA_DROP : 0;
  const tip = { x: targetX, y: targetY + drop };
  const { path, middle } = route({ x: sourceX, y: sourceY + drop }, { x: tip.x - ARROW, y: tip.y }, obstacles, drop);
  const label = edge.kind === 'break' ? 'break' : edge.kind === 'data' ? edge.outcome : undefined;
  const place = { transform: `translate(-50%, -50%) translate(${middle.x}px, ${middle.y}px)` };

  return (
    <g className="wire" data-kind={edge.kind} data-fired={fired || undefined}>
      <BaseEdge path={path} />
      <path className="arrow" d={`M${tip.x} ${tip.y}l-7 -4v8z`} />
      {actions && selected ? (
        <EdgeLabelRenderer>
          <div className="wire-tools nodrag nopan" style={place}>
            {edge.kind !== 'data' && (
              <IconButton icon={Plus} label="Insert a node here" onClick={() => actions.insertOn(edge)} />
            )}
            <IconButton icon={Trash2} label="Delete this edge" onClick={() => actions.remove(edge)} />
          </div>
        </EdgeLabelRenderer>
      ) : (
        label && (
          <EdgeLabelRenderer>
            <span className="wire-label clip" data-tone={edge.kind === 'break' ? 'danger' : 'teal'} style={place}>
              {label}
            </span>
          </EdgeLabelRenderer>
        )
      )}
    </g>
  );
});

/** Gives the boxes that a break must avoid as it leaves a frame: the end port and the exits. */
function frameControlsOf({ ports }: Shape, { x, y, width, height }: Box): Box[] {
  const tab = ports.length * EXIT.height;
  return [
    {
      x: x + width - FRAME.right / 2,
      y: y + height - 2 * FRAME.bottom,
      width: FRAME.right / 2,
      height: 2 * FRAME.bottom,
    },
    { x: x + width, y: y + (height - tab) / 2, width: EXIT.width, height: tab },
  ];
}
