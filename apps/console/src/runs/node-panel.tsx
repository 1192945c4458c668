import { ChevronLeft, ChevronRight, X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { NodeMoment } from '#libs/engine';
import type { OutlineNode } from '#libs/flow';
import { titleOf } from '../canvas/node-looks.js';
import { TypeIcon } from '../canvas/nodes.js';
import { IconButton } from '../ui/button.js';
import { JsonView } from '../ui/json-view.js';
import { Badge } from '../ui/states.js';
import { WaitingForms } from './answers.js';
import { nodeIn, panelKeysOf, undoNote } from './decorations.js';
import { Execution } from './execution.js';
import { SectionOwner } from './parts.js';
import { findNext, useInspection } from './use-run.js';

const WAITING_SHOWN = 5;

/** Shows a node's execution at the current moment. */
export function NodePanel({ node }: { node: OutlineNode }): ReactNode {
  const inspection = useInspection();
  const { run, moment, select } = inspection;
  const seen = nodeIn(moment, node.id);
  const step = (backwards: boolean): void =>
    findNext(inspection, { node: node.id }, `execution of ${node.id}`, backwards);
  const waiting = run.waiting.filter(({ key }) => key.split('/')[0] === seen?.key).slice(0, WAITING_SHOWN);
  return (
    <aside className="side-panel node-panel" aria-label={`Node ${node.id}`}>
      <header>
        <TypeIcon type={node.type} />
        <h2 className="clip grow">{titleOf(node)}</h2>
        <IconButton icon={ChevronLeft} label="Previous execution (Shift+N)" onClick={() => step(true)} />
        <IconButton icon={ChevronRight} label="Next execution (N)" onClick={() => step(false)} />
        <IconButton icon={X} label="Close (Esc)" onClick={() => select(undefined)} />
      </header>
      <div className="side-panel-body stack">
        {waiting.length > 0 && <WaitingForms key={seen?.key} runId={run.id} entries={waiting} />}
        {seen ? (
          <Executions id={node.id} seen={seen} />
        ) : (
          <p className="muted">
            It has not run {moment.focus.length > 0 ? 'in this iteration' : 'here'} by this moment. The arrows above
            find its executions.
          </p>
        )}
        <details>
          <summary className="muted">As written in the flow</summary>
          <JsonView value={node.written} depth={3} />
        </details>
      </div>
    </aside>
  );
}

function Executions({ id, seen }: { id: string; seen: NodeMoment }): ReactNode {
  const { execution, undo, undoLeads } = panelKeysOf(useInspection().moment, id, seen);
  const { undos } = seen;
  const compensation = undo !== undefined && (
    <section className="stack compensation" aria-label="Compensation">
      <div className="row spread">
        <h3>Compensation</h3>
        {undos && <Badge tone={undos.failed > 0 ? 'danger' : 'neutral'}>{undoNote(undos)}</Badge>}
      </div>
      <SectionOwner value="the compensation">
        <Execution stepKey={undo} />
      </SectionOwner>
    </section>
  );
  return (
    <>
      {undoLeads && compensation}
      <Execution stepKey={execution} />
      {!undoLeads && compensation}
    </>
  );
}
