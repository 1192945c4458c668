import { Play, X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Flow } from '#libs/client';
import { outlineFlow, parseData } from '#libs/flow';
import { href, navigate } from '../../shell/router.js';
import { useSession } from '../../shell/session.js';
import { useAction } from '../../shell/queries.js';
import { Button } from '../../ui/button.js';
import { Dialog } from '../../ui/dialog.js';
import { Field } from '../../ui/field.js';
import { propertiesOf, withDefaults } from '../../ui/json-schema.js';
import { misfitsOf, type Misfit } from '../../ui/misfits.js';
import { SchemaForm } from '../../ui/schema-form.js';
import { uniqueId } from '../../unique-id.js';
import { useEditing } from '../editing.js';

export function RunDialog({ flow, onClose }: { flow: Flow; onClose: () => void }): ReactNode {
  const { client } = useSession();
  const { breakpoints: marked, toggleBreakpoint } = useEditing();
  const { name, version, inputs_schema: schema } = flow;
  const [inputs, setInputs] = useState(() => withDefaults(schema));
  const [misfits, setMisfits] = useState<Misfit[]>([]);
  // The version that runs may not have the nodes that the canvas has.
  const [ids] = useState(() => {
    const parsed = parseData(flow.source);
    return 'value' in parsed ? outlineFlow(parsed.value).nodes.map(({ id }) => id) : [];
  });
  const breakpoints = marked.filter((id) => ids.includes(id));

  const takesInputs = propertiesOf(schema).length > 0 || schema.additionalProperties !== false;

  // The dialog names its run, so that a second click after a lost reply starts no second one.
  const [id] = useState(uniqueId);
  const [start, busy] = useAction(async () => {
    try {
      await client.runs.start(name, { id, inputs, version, breakpoints });
      navigate(href`/runs/${id}`);
    } catch (error) {
      if (!takesInputs) throw error;
      setMisfits(misfitsOf(error));
    }
  });

  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="primary" icon={Play} busy={busy}>
        Start the run
      </Button>
    </>
  );
  return (
    <Dialog title={`Run ${name} v${version}`} actions={actions} onSubmit={start} onClose={onClose}>
      {takesInputs ? (
        <SchemaForm label="Inputs" schema={schema} value={inputs} misfits={misfits} onChange={setInputs} />
      ) : (
        <p className="muted">This flow takes no inputs.</p>
      )}
      <Field label="Breakpoints" hint="The run pauses before each of these nodes.">
        {(own) => (
          <div className="row wrap">
            {breakpoints.map((node) => (
              <button
                key={node}
                type="button"
                className="badge"
                data-tone="danger"
                aria-label={`Clear the breakpoint at ${node}`}
                onClick={() => toggleBreakpoint(node)}
              >
                {node}
                <X size={12} />
              </button>
            ))}
            <select id={own} value="" onChange={(event) => toggleBreakpoint(event.target.value)}>
              <option value="">Add one…</option>
              {ids.map((node) => !breakpoints.includes(node) && <option key={node}>{node}</option>)}
            </select>
          </div>
        )}
      </Field>
    </Dialog>
  );
}
