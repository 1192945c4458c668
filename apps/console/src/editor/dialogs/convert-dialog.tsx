import type { ReactNode } from 'react';
import { Button } from '../../ui/button.js';
import { Dialog } from '../../ui/dialog.js';
import { Notice } from '../../ui/states.js';
import { useEditing, type GraphOffer } from '../editing.js';
import { convertToGraph } from '../nested/convert.js';
import { outlineOfText } from '../text/outline-text.js';

/** With one of these errors the flow may have parts that its graph would lack. */
const SHAPE_ERRORS = ['schema', 'duplicate_id'];

export function ConvertDialog({ offer, onClose }: { offer: GraphOffer; onClose: () => void }): ReactNode {
  const { edit, outline, catalogue, problems } = useEditing();
  const { reason, action, change, instead } = offer;
  const fault = problems.find(({ severity, code }) => severity === 'error' && SHAPE_ERRORS.includes(code));
  const closing = (act: () => void) => (): void => (onClose(), act());
  const convert = closing(() =>
    edit((yaml) => {
      convertToGraph(yaml, outline, catalogue.handlers);
      change?.(yaml, outlineOfText(yaml.text));
    }),
  );
  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button variant={instead ? 'plain' : 'primary'} disabled={!!fault} onClick={convert}>
        {action}
      </Button>
      {instead && (
        <Button type="submit" variant="primary">
          {instead.action}
        </Button>
      )}
    </>
  );
  return (
    <Dialog title="Convert to a graph?" actions={actions} onSubmit={instead && closing(instead.run)} onClose={onClose}>
      <p>{reason}</p>
      <p className="muted">
        The graph runs the same way, and keeps your comments. Only Undo or an older version makes the flow nested again.
      </p>
      {fault && <Notice tone="danger">Fix this first: {fault.message}</Notice>}
    </Dialog>
  );
}
