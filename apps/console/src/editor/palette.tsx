import type { ReactNode } from 'react';
import { NODE_TYPE_NAMES, NODE_TYPES, type NodeType, type Outline } from '#libs/flow';
import { lookOf } from '../canvas/node-looks.js';
import { TypeIcon } from '../canvas/nodes.js';
import { Dialog } from '../ui/dialog.js';
import { Hint } from '../ui/field.js';
import { SearchList } from '../ui/search-list.js';
import { add, nextPlace } from './commands.js';
import { useEditing } from './editing.js';
import type { Destination, NewNode } from './text/node-edits.js';

export const DRAGGED_TYPE = 'application/x-eddy-node-type';

/** `loop_end` is not offered, because it is added with its loop. `start` is offered only while the flow has none. */
function typesFor({ nodes }: Outline): NodeType[] {
  const hasStart = nodes.some(({ type }) => type === 'start');
  return NODE_TYPE_NAMES.filter((type) => type !== 'loop_end' && (type !== 'start' || !hasStart));
}

export function Palette(): ReactNode {
  const editing = useEditing();
  return (
    <fieldset className="palette" aria-label="Add a node" disabled={editing.locked}>
      {typesFor(editing.outline).map((type) => (
        <button
          key={type}
          type="button"
          title={NODE_TYPES[type].description.replaceAll('`', '')}
          draggable={!editing.locked}
          onDragStart={(event) => event.dataTransfer.setData(DRAGGED_TYPE, type)}
          onClick={() => add(editing, { type }, nextPlace(editing))}
        >
          <TypeIcon type={type} />
          {lookOf(type).name}
        </button>
      ))}
    </fieldset>
  );
}

interface Offer extends NewNode {
  name: string;
  about: string;
}

/** Offers the node types, and a ready-made step or subflow for each handler and flow. */
export function NodePicker({ destination, onClose }: { destination: Destination; onClose: () => void }): ReactNode {
  const editing = useEditing();
  const { handlers, flows } = editing.catalogue;
  const offers: Offer[] = [
    ...typesFor(editing.outline).map((type) => ({
      type,
      name: lookOf(type).name,
      about: NODE_TYPES[type].description,
    })),
    ...Object.keys(handlers).map((handler): Offer => ({
      type: 'step',
      fields: { handler },
      name: handler,
      about: 'A step with this handler.',
    })),
    ...flows.map((flow): Offer => ({
      type: 'subflow',
      fields: { flow },
      name: flow,
      about: 'Runs this flow and waits for it.',
    })),
  ];
  function pick(offer: Offer): void {
    onClose();
    add(editing, offer, destination);
  }
  return (
    <Dialog title={destination.after ? `Add a node after ${destination.after.from}` : 'Add a node'} onClose={onClose}>
      <div className="node-picker stack tight">
        <SearchList
          label="Search types, handlers and flows"
          items={offers}
          textOf={({ name, type }) => `${name} ${type}`}
          onPick={pick}
        >
          {({ type, name, about }) => (
            <>
              <TypeIcon type={type} />
              <span className="grow">
                <strong>{name}</strong>
                <Hint text={about} />
              </span>
            </>
          )}
        </SearchList>
      </div>
    </Dialog>
  );
}
