import { useMemo, useState, type ReactNode } from 'react';
import { lintValue } from '#libs/flow';
import type { FieldValue } from '#libs/history';
import type { Json } from '#libs/json';
import { outlineOfRun } from '../../canvas/flow-canvas.js';
import { usePages } from '../../runs/paging.js';
import { pathName } from '../../runs/words.js';
import { useApi } from '../../shell/queries.js';
import { JsonView } from '../../ui/json-view.js';
import { Loaded } from '../../ui/states.js';
import { useSettled } from '../checking.js';
import { useEditing } from '../editing.js';
import { fieldTestOf, type EditedField, type FieldTest } from './field-test.js';

const CHOICES = { limit: 50 };
const TYPING_MS = 300;

type Request = NonNullable<FieldTest['request']>;

/** Evaluates a field against a past run, wherever that run evaluated the field. */
export function Tester(props: EditedField): ReactNode {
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

function Trial({ run, ...field }: EditedField & { run: string }): ReactNode {
  const { text, value, outline } = useEditing();
  const source = useApi(['outline to test', run], async (client) => outlineOfRun(await client.runs.source(run)));
  // The field's place belongs to one text, so both settle together.
  const draft = useSettled(
    useMemo(() => ({ text, value, outline, field }), [outline]),
    TYPING_MS,
  );
  const test = useMemo(() => source.data && fieldTestOf(draft, source.data, draft.field), [draft, source.data]);
  const { request, note } = test ?? {};
  const isValid = request && lintValue(request.expression ?? (request.template as Json), field.role).length === 0;
  return (
    <Loaded query={source}>
      {() => (
        <>
          {note && <p className="hint">{note}</p>}
          {isValid ? (
            <Values run={run} request={request} loopMode={field.node?.written.loop_mode} />
          ) : (
            <p className="hint">There is no {request ? 'valid ' : ''}expression to evaluate yet.</p>
          )}
        </>
      )}
    </Loaded>
  );
}

function Values({ run, request, loopMode }: { run: string; request: Request; loopMode: Json | undefined }): ReactNode {
  const [query, pager] = usePages(['field values', run, request], (client, cursor) =>
    client.runs.testField(run, { ...request, ...CHOICES, cursor }),
  );
  const [chosen, setChosen] = useState<number>();
  // A loop's condition is tested between its iterations.
  const lead =
    request.field !== 'condition' ? 'Iteration' : loopMode === 'until' ? 'After iteration' : 'Before iteration';
  function nameOf({ key, iteration_path, revision }: FieldValue, all: FieldValue[]): string {
    const isAlone = all.filter((other) => String(other.iteration_path) === String(iteration_path)).length === 1;
    const place = iteration_path.length > 0 ? `${lead} ${pathName(iteration_path)}` : key!;
    return isAlone ? place : `${place}, at event ${revision}`;
  }
  return (
    <Loaded query={query}>
      {({ items }) => {
        const shown = items.find(({ revision }) => revision === chosen) ?? items[0];
        if (!shown)
          return <p className="hint">This run did not get as far as to evaluate the field. Pick another run.</p>;
        return (
          <>
            {(items.length > 1 || pager) && (
              <select
                aria-label="Execution"
                value={shown.revision}
                onChange={({ target }) => setChosen(Number(target.value))}
              >
                {items.map((item) => (
                  <option key={item.revision} value={item.revision}>
                    {nameOf(item, items)}
                  </option>
                ))}
              </select>
            )}
            {pager}
            <div
              className="stack tight"
              role="status"
              aria-label="Value in the run"
              aria-busy={query.isPlaceholderData}
            >
              <Value of={shown} />
            </div>
          </>
        );
      }}
    </Loaded>
  );
}

function Value({ of: { value, error, stand_ins } }: { of: FieldValue }): ReactNode {
  if (error !== undefined) return <p className="problem">{error}</p>;
  if (value === undefined) return <p className="hint">It has no value here, so the parameter is left out.</p>;
  return (
    <>
      <JsonView value={value} />
      {stand_ins && (
        <p className="hint">*** stands for what secret(), env() and file() give when the step is called.</p>
      )}
    </>
  );
}
