import { Play, X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { ApiError, type Flow } from '#libs/client';
import { outlineFlow, parseData } from '#libs/flow';
import { href, navigate } from '../../shell/router.js';
import { useSession } from '../../shell/session.js';
import { useAction } from '../../shell/queries.js';
import { Button } from '../../ui/button.js';
import { Dialog } from '../../ui/dialog.js';
import { Field } from '../../ui/field.js';
import { propertiesOf } from '../../ui/json-schema.js';
import { defaultsOf, SchemaForm } from '../../ui/schema-form.js';
import { Notice } from '../../ui/states.js';
import { uniqueId } from '../../unique-id.js';
import { useEditing } from '../editing.js';

export function RunDialog({ flow, onClose }: { flow: Flow; onClose: () => void }): ReactNode {
  const { client } = useSession();
  const { breakpoints: marked, toggleBreakpoint } = useEditing();
  const { name, version, inputs_schema: schema } = flow;
  const [inputs, setInputs] = useState(() => defaultsOf(schema));
  const [refusals, setRefusals] = useState<string[]>([]);
  // The version that runs may not have the nodes that the canvas has.
  const [ids] = useState(() => {
    const parsed = parseData(flow.source);
    return 'value' in parsed ? outlineFlow(parsed.value).nodes.map(({ id }) => id) : [];
  });
  const breakpoints = marked.filter((id) => ids.includes(id));

  // The dialog names its run, so that a second click after a lost reply starts no second one.
  const [id] = useState(uniqueId);
  const [start, busy] = useAction(async () => {
    try {
      await client.runs.start(name, { id, inputs, version, breakpoints });
      navigate(href`/runs/${id}`);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      setRefusals(error.problem.diagnostics?.map(({ message }) => message) ?? [error.message]);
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
      {propertiesOf(schema).length === 0 && schema.additionalProperties === false ? (
        <p className="muted">This flow takes no inputs.</p>
      ) : (
        <SchemaForm label="Inputs" schema={schema} value={inputs} onChange={setInputs} />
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
      {refusals.map((message) => (
        <Notice key={message} tone="danger">
          {message}
        </Notice>
      ))}
    </Dialog>
  );
}
