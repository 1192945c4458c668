import { useState, type ReactNode } from 'react';
import type { OutlineNode, Role } from '#libs/flow';
import { useApi } from '../../shell/queries.js';
import { JsonView } from '../../ui/json-view.js';
import { Loaded } from '../../ui/states.js';
import { useSettled } from '../checking.js';
import { useEditing } from '../editing.js';

const CHOICES = { limit: 50 };
const TYPING_MS = 300;

interface TesterProps {
  source: string;
  role: Role;
  node: OutlineNode | undefined;
}

/** Evaluates a field against a past run, in the scope of one execution of the field's node. */
export function Tester(props: TesterProps): ReactNode {
  const { name } = useEditing();
  const runs = useApi(['runs to test', name], (client) => client.runs.list({ flow: name, ...CHOICES }));
  const [chosen, setChosen] = useState<string>();
  return (
    <Loaded query={runs}>
      {({ items }) => {
        const run = chosen ?? items[0]?.id;
        if (run === undefined)
          return <p className="hint">This flow has no runs yet. Run it once, and then test here.</p>;
        return (
          <>
            <select aria-label="Run to test against" value={run} onChange={(event) => setChosen(event.target.value)}>
              {items.map(({ id, status, started_at }) => (
                <option key={id} value={id}>
                  {new Date(started_at).toLocaleString()} · {status}
                </option>
              ))}
            </select>
            <Trial key={run} run={run} {...props} />
          </>
        );
      }}
    </Loaded>
  );
}

function Trial({ run, source, role, node }: TesterProps & { run: string }): ReactNode {
  const { outline } = useEditing();
  // A head's `condition` and `collect` see an iteration as its last node left it.
  const returning = outline.edges.find(
    ({ kind, from }) => kind === 'return' && outline.nodes.some(({ id, owner }) => id === from && owner === node?.id),
  );
  const seenBy = role.inside && returning ? (node!.type === 'loop' ? returning.to : returning.from) : node?.id;
  const steps = useApi(['steps to test', run, seenBy], async (client) =>
    seenBy ? (await client.runs.steps(run, { node: seenBy, ...CHOICES })).items : [],
  );
  const [chosen, setChosen] = useState<string>();
  const key = chosen ?? steps.data?.[0]?.key;
  const text = useSettled(source, TYPING_MS);
  const expressions = (
    role.holds === 'expression' ? [text] : [...text.matchAll(/\{\{-?(.*?)-?\}\}(?!\})/gs)].map((match) => match[1]!)
  )
    .map((one) => one.trim())
    .filter(Boolean);
  const query = steps.data && { run_id: run, key, at_start: key === undefined ? undefined : !role.inside };
  const results = useApi(['trial', expressions, query], (client) =>
    Promise.all(
      (query ? expressions : []).map(async (expression) => ({
        expression,
        ...(await client.flows.checkExpression({ expression, ...query })),
      })),
    ),
  );

  return (
    <>
      {steps.data && steps.data.length > 1 && (
        <select aria-label="Execution" value={key} onChange={(event) => setChosen(event.target.value)}>
          {steps.data.map((step) => (
            <option key={step.key} value={step.key}>
              {step.iteration_path.length > 0
                ? `Iteration ${step.iteration_path.map((index) => index + 1).join(' › ')}`
                : step.key}
            </option>
          ))}
        </select>
      )}
      {node && steps.data?.length === 0 && (
        <p className="hint">This run did not reach the node, so its latest state is used.</p>
      )}
      {expressions.length === 0 && <p className="hint">There is no expression to evaluate yet.</p>}
      {steps.error && <p className="problem">{steps.error.message}</p>}
      <Loaded query={results}>
        {(verdicts) =>
          verdicts.map(({ expression, ok, value, diagnostics }, index) => (
            <div key={index} className="stack tight" role="status">
              {role.holds === 'template' && <code className="muted">{expression}</code>}
              {ok ? <JsonView value={value} /> : <p className="problem">{diagnostics[0]?.message}</p>}
            </div>
          ))
        }
      </Loaded>
    </>
  );
}
