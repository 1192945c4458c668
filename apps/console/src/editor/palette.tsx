import type { DragEvent, ReactNode } from 'react';
import { KINDS, NODE_TYPE_NAMES, NODE_TYPES, type Kind, type Outline } from '#libs/flow';
import { lookOf } from '../canvas/node-looks.js';
import { TypeIcon } from '../canvas/nodes.js';
import { Dialog } from '../ui/dialog.js';
import { Hint } from '../ui/field.js';
import { SearchList } from '../ui/search-list.js';
import { add, nextPlace } from './commands.js';
import { useEditing } from './editing.js';
import { NEW_ENTRIES } from './nested/new-entries.js';
import type { Destination, NewNode } from './text/node-edits.js';

export const DRAGGED_TYPE = 'application/x-eddy-node-type';

interface Offer extends NewNode {
  name: string;
  about: string;
}

/** The palette leaves these kinds to the search, and to the panel of a loop or a wait. */
const SELDOM: (Kind | undefined)[] = ['until', 'wait_until'];

/** `loop_end` is not offered, because it is added with its loop. `start` is offered only while the flow has none. */
function offersFor({ kind: form, nodes }: Outline): Offer[] {
  if (form === 'nested') {
    return (Object.keys(NEW_ENTRIES) as Kind[]).map((kind) => {
      const { type, description } = KINDS[kind];
      return { type, kind, name: NEW_ENTRIES[kind].name, about: description };
    });
  }
  const hasStart = nodes.some(({ type }) => type === 'start');
  return NODE_TYPE_NAMES.filter((type) => type !== 'loop_end' && (type !== 'start' || !hasStart)).map((type) => ({
    type,
    name: lookOf(type).name,
    about: NODE_TYPES[type].description,
  }));
}

/** Gives the node that a drag from the palette carries. */
export function draggedNode({ dataTransfer }: DragEvent, outline: Outline): NewNode | undefined {
  return offersFor(outline).find(({ name }) => name === dataTransfer.getData(DRAGGED_TYPE));
}

export function Palette(): ReactNode {
  const editing = useEditing();
  const offers = offersFor(editing.outline).filter(({ kind }) => !SELDOM.includes(kind));
  return (
    <fieldset className="palette" aria-label="Add a node" disabled={editing.locked}>
      {offers.map((offer) => (
        <button
          key={offer.name}
          type="button"
          title={offer.about.replaceAll('`', '')}
          draggable={!editing.locked}
          onDragStart={(event) => event.dataTransfer.setData(DRAGGED_TYPE, offer.name)}
          onClick={() => add(editing, offer, nextPlace(editing))}
        >
          <TypeIcon type={offer.type} />
          {offer.name}
        </button>
      ))}
    </fieldset>
  );
}

/** Offers the node types, and a ready-made step or subflow for each handler and flow. */
export function NodePicker({ destination, onClose }: { destination: Destination; onClose: () => void }): ReactNode {
  const editing = useEditing();
  const { handlers, flows } = editing.catalogue;
  const readyMade = (type: 'step' | 'subflow', names: string[], about: string): Offer[] =>
    names.map((name) => ({ type, kind: type, value: name, name, about }));
  const offers = [
    ...offersFor(editing.outline),
    ...readyMade('step', Object.keys(handlers), 'A step with this handler.'),
    ...readyMade('subflow', flows, 'Runs this flow and waits for it.'),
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
          textOf={({ name, type, kind }) => `${name} ${kind ?? type}`}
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
