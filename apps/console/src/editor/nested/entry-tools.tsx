import { Panel } from '@xyflow/react';
import { ArrowLeft, ArrowRight, Repeat, Split } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button, IconButton } from '../../ui/button.js';
import { useEditing } from '../editing.js';
import { useKeys } from '../keys.js';
import { shift, wrap } from './commands.js';

/** Offers to move or wrap the selected entries. */
export function EntryTools(): ReactNode {
  const editing = useEditing();
  const [earlier, later] = [(): void => shift(editing, -1), (): void => shift(editing, 1)];
  const [loop, condition] = [(): void => wrap(editing, 'for_each'), (): void => wrap(editing, 'if')];
  useKeys({ arrowleft: earlier, arrowup: earlier, arrowright: later, arrowdown: later, l: loop, i: condition });
  return (
    <Panel position="top-right" className="floating entry-tools">
      <IconButton icon={ArrowLeft} label="Move earlier" onClick={earlier} />
      <IconButton icon={ArrowRight} label="Move later" onClick={later} />
      <Button variant="quiet" icon={Repeat} onClick={loop}>
        Wrap in a loop
      </Button>
      <Button variant="quiet" icon={Split} onClick={condition}>
        Wrap in a condition
      </Button>
    </Panel>
  );
}
