import { Fragment, type ReactNode } from 'react';
import { Dialog } from '../../ui/dialog.js';

const KEYS = {
  N: 'Add a node after the selection, or on the selected edge',
  'Tab, Enter': 'Go to a node or an edge, and select it',
  'E, Esc': "Go to the selected node's panel, and back",
  'Arrow keys': 'Move the selected node. In a nested flow, move it earlier or later',
  'L, I': 'In a nested flow, wrap the selection in a loop or a condition',
  'Shift+drag': 'Select all in a rectangle',
  'Ctrl+A': 'Select all',
  'Ctrl+C, Ctrl+X, Ctrl+V': 'Copy, cut and paste nodes, also between flows',
  'Ctrl+D': 'Duplicate',
  Delete: 'Delete the selection',
  B: 'Set or clear a breakpoint',
  'Ctrl+Z, Ctrl+Shift+Z': 'Undo and redo',
  'Ctrl+S': 'Commit',
  R: 'Run',
  'Ctrl+Space': 'Complete, in an expression',
  'Esc, Tab': 'Leave the YAML view',
};

export function KeysDialog({ onClose }: { onClose: () => void }): ReactNode {
  return (
    <Dialog title="Keys" onClose={onClose}>
      <dl className="keys">
        {Object.entries(KEYS).map(([keys, meaning]) => (
          <Fragment key={keys}>
            <dt>
              {keys.split(', ').map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </Fragment>
        ))}
      </dl>
      <p className="hint">On a Mac, ⌘ stands for Ctrl. To connect by keyboard, use Connections in a node's panel.</p>
    </Dialog>
  );
}
