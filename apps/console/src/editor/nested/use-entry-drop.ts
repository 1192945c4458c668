import { useReactFlow } from '@xyflow/react';
import { useRef, useState } from 'react';
import type { CanvasEdge, CanvasNode } from '../../canvas/elements.js';
import { useEditing } from '../editing.js';
import { edgesAt, elementAt, screenPointOf, type Pointing } from '../pointer.js';
import { dropPlace } from './drop.js';
import { describePlace, type Place } from './places.js';

interface EntryDrop {
  /** This says where a drop would put what is being dragged. */
  hint: string | undefined;
  hover: (event: Pointing, moved?: CanvasNode[]) => void;
  leave: () => void;
  drop: (event: Pointing, moved?: CanvasNode[]) => Place | undefined;
}

/** Finding the edges under the pointer is too slow for every frame of a drag in a large flow. */
const HINT_MS = 80;

export function useEntryDrop(): EntryDrop {
  const editing = useEditing();
  const flow = useReactFlow<CanvasNode, CanvasEdge>();
  const [hint, setHint] = useState<string>();
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  const latest = useRef<Pointing>(undefined!);

  function placeAt(event: Pointing, moved: CanvasNode[] = []): Place | undefined {
    const screen = screenPointOf(event);
    if (!elementAt(screen, '.react-flow')) return undefined;
    const ids = moved.map(({ id }) => id);
    return dropPlace(editing, flow.screenToFlowPosition(screen), edgesAt(flow, screen), ids);
  }
  function hover(event: Pointing, moved?: CanvasNode[]): void {
    timer.current ??= setTimeout(() => {
      timer.current = undefined;
      const place = placeAt(latest.current, moved);
      setHint(place ? describePlace(editing.outline, place) : 'Drop it on an edge, a card or a frame');
    }, HINT_MS);
    latest.current = event;
  }
  function leave(): void {
    clearTimeout(timer.current);
    timer.current = undefined;
    setHint(undefined);
  }
  return { hint, hover, leave, drop: (event, moved) => (leave(), placeAt(event, moved)) };
}
