import { Handle, NodeResizer, Position, useReactFlow, useUpdateNodeInternals, type NodeProps } from '@xyflow/react';
import { Ban, Check, CornerDownLeft, Hourglass, LoaderCircle, Play, Plus, TriangleAlert, X } from 'lucide-react';
import { memo, use, useEffect, useRef, type ReactNode } from 'react';
import { isFatalOutcome, type NodeType } from '#libs/flow';
import { Badge } from '../ui/states.js';
import { ActionsContext } from './context.js';
import { HANDLE, handleOf, type CanvasNode, type Decoration, type NodeData } from './elements.js';
import { lookOf } from './node-looks.js';
import { rounded } from './routing.js';
import { CARD, EXIT, FRAME, type Port } from './shapes.js';

const STATUS_MARKS = {
  running: { icon: LoaderCircle, tone: 'accent' },
  waiting: { icon: Hourglass, tone: 'warning' },
  succeeded: { icon: Check, tone: 'success' },
  failed: { icon: X, tone: 'danger' },
  cancelled: { icon: Ban, tone: 'neutral' },
};

export function TypeIcon({ type }: { type: NodeType | undefined }): ReactNode {
  const { icon: Icon, tone } = lookOf(type);
  return (
    <span className="type-icon" data-tone={tone}>
      <Icon size={15} />
    </span>
  );
}

export const Card = memo(function Card({ id, data }: NodeProps<CanvasNode>): ReactNode {
  const { type, title, summary, main, ports } = data;
  useMovedHandles(id, data);
  return (
    <div className="node card-node" data-type={type} data-tone={lookOf(type).tone} {...stateOf(data)}>
      <header style={{ height: CARD.head }}>
        <Inlets isClosed={type === 'start'} />
        <TypeIcon type={type} />
        <div className="grow" title={`${title}\n${summary}`}>
          <strong className="clip">{title}</strong>
          <small className="clip">{summary}</small>
        </div>
        {main && <Outlet id={id} port={main} data={data} />}
      </header>
      {ports.map((port) => (
        <div
          key={port.outcome}
          className="port"
          data-outcome={port.outcome}
          data-wired={port.wired}
          style={{ height: CARD.row }}
        >
          <span className="clip" title={port.label}>
            {port.label}
          </span>
          <Outlet id={id} port={port} data={data} />
        </div>
      ))}
      <Marks {...data} />
    </div>
  );
}, hasSameLook);

export const Frame = memo(function Frame({
  id,
  data,
  selected,
  width = 0,
  height = 0,
}: NodeProps<CanvasNode>): ReactNode {
  const { type, title, summary, main, ports, end, badge, isEmpty } = data;
  const actions = use(ActionsContext);
  const flow = useReactFlow();
  useMovedHandles(id, data);
  const [startY, endY] = [FRAME.top + CARD.head / 2, height - FRAME.bottom - CARD.head / 2];
  const [floor, endX, startX] = [height - 13, width - 38, 38];
  const backEdge = [
    { x: endX, y: endY + 12 },
    { x: endX, y: floor },
    { x: startX, y: floor },
    { x: startX, y: startY + 14 },
  ];
  return (
    <div className="node frame-node" data-tone={lookOf(type).tone} {...stateOf(data)}>
      {actions?.resize && selected && (
        <NodeResizer
          minWidth={FRAME.width / 2}
          minHeight={FRAME.height}
          onResizeEnd={(_, size) =>
            actions.resize!(id, { ...size, ...flow.getInternalNode(id)!.internals.positionAbsolute })
          }
        />
      )}
      <header style={{ height: FRAME.head }}>
        <TypeIcon type={type} />
        <strong className="clip">{title}</strong>
        <small className="clip grow" title={summary}>
          {summary}
        </small>
        {badge && <Badge tone="violet">{badge}</Badge>}
      </header>
      <Inlets />
      <svg className="back-edge" aria-hidden>
        <path d={rounded(backEdge)} />
        <path d={`M${startX - 4} ${startY + 19}l4 -5l4 5`} />
      </svg>
      <div title={`The outcome ${main!.outcome}`} className="dock start" style={{ top: startY }}>
        <Play size={10} />
        start
        <Outlet id={id} port={main!} data={data} />
      </div>
      {end && (
        <div className="dock end" style={{ top: endY }} {...stateOf(end)}>
          <Handle type="target" position={Position.Left} id={HANDLE.end} isConnectable={!!actions} />
          <CornerDownLeft size={11} />
          {type === 'loop' ? 'end' : 'next'}
          <Marks problems={end.problems} breakpoint={end.breakpoint} />
        </div>
      )}
      {isEmpty && actions && <p className="frame-hint">Drop the nodes to repeat here</p>}
      <div className="exits">
        {ports.map((port) => (
          <div key={port.outcome} className="port" data-wired={port.wired} style={EXIT}>
            {port.label.replaceAll('_', '_\u200b')}
            <Outlet id={id} port={port} data={data} />
          </div>
        ))}
      </div>
      <Marks {...data} badge={undefined} />
    </div>
  );
}, hasSameLook);

/** A node that is only being moved need not be drawn again. */
function hasSameLook(a: NodeProps<CanvasNode>, b: NodeProps<CanvasNode>): boolean {
  return a.data === b.data && a.selected === b.selected && a.width === b.width && a.height === b.height;
}

/** React Flow measures handles only when a node's size changes, so reordered or renamed handles are measured here. */
function useMovedHandles(id: string, { main, ports, end }: NodeData): void {
  const measure = useUpdateNodeInternals();
  const handles = JSON.stringify([main?.outcome, !end, ports.map(({ outcome }) => outcome)]);
  const measured = useRef(handles);
  useEffect(() => {
    if (measured.current !== handles) measure(id);
    measured.current = handles;
  }, [handles]);
}

function stateOf({ status, highlighted, dimmed, heat, problems }: Decoration): object {
  return {
    'data-status': status,
    'data-highlighted': highlighted || undefined,
    'data-dimmed': dimmed || undefined,
    'data-heat': heat,
    'data-problem': problems?.tone,
  };
}

function Inlets({ isClosed = false }): ReactNode {
  const isConnectable = use(ActionsContext) !== undefined && !isClosed;
  return (
    <>
      <Handle
        type="target"
        position={Position.Left}
        id={HANDLE.input}
        isConnectable={isConnectable}
        hidden={isClosed}
      />
      <Handle type="source" position={Position.Right} id={HANDLE.dataOut} isConnectable={false} hidden />
    </>
  );
}

function Outlet({ id, port, data }: { id: string; port: Port; data: NodeData }): ReactNode {
  const actions = use(ActionsContext);
  const { outcome, label, wired, ends } = port;
  const isFatal = data.type !== undefined && isFatalOutcome(data.type, outcome);
  const fired = data.fired?.includes(outcome) ? (isFatal ? 'danger' : 'success') : undefined;
  return (
    <>
      <Handle
        type="source"
        position={Position.Right}
        id={handleOf(outcome)}
        isConnectable={!!actions}
        data-wired={wired}
        data-fired={fired}
      />
      {ends && (
        <span className="end-mark" data-kind={ends}>
          {ends === 'break' ? 'break' : 'end'}
        </span>
      )}
      {actions && !wired && (
        <button
          type="button"
          className="add-after nodrag"
          tabIndex={-1}
          title={`Add a node after ${label}`}
          onClick={(event) => {
            event.stopPropagation();
            actions.addAfter(id, outcome);
          }}
        >
          <Plus size={12} />
        </button>
      )}
    </>
  );
}

function Marks({ status, badge, badgeTone, breakpoint, problems }: Decoration): ReactNode {
  const mark = status && STATUS_MARKS[status];
  return (
    <>
      {breakpoint && <span className="breakpoint" role="img" aria-label="Breakpoint" title="Breakpoint" />}
      <div className="marks">
        {badge && <Badge tone={badgeTone}>{badge}</Badge>}
        {problems && (
          <span className="mark" data-tone={problems.tone} title={problems.messages.join('\n')}>
            <TriangleAlert size={11} />
            {problems.messages.length}
          </span>
        )}
        {mark && (
          <span className="mark" role="img" data-tone={mark.tone} aria-label={status} title={status}>
            <mark.icon size={12} strokeWidth={3} className={status === 'running' ? 'spin' : undefined} />
          </span>
        )}
      </div>
    </>
  );
}
