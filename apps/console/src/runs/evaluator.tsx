import { useMemo, useState, type ReactNode } from 'react';
import { nodeOf } from '#libs/engine';
import { variablesInScope } from '#libs/flow';
import { ExpressionInput } from '../code/expression-input.js';
import { JsonView } from '../ui/json-view.js';
import { Section, useRoleProblem } from './parts.js';
import { findNext, useInspection, useCoalescedQuery } from './use-run.js';

/** Shows an expression's value at the current moment, and updates it as a debugger's watch does. */
export function Evaluator(): ReactNode {
  const inspection = useInspection();
  const { run, source, moment, find, finding } = inspection;
  const roleProblem = useRoleProblem('admin');
  const [text, setText] = useState('');
  const [watched, setWatched] = useState('');
  const head = moment.focus.at(-1)?.node ?? '';
  const variables = useMemo(() => variablesInScope(source.plan, head, true), [source, head]);
  const { data: verdict, error } = useCoalescedQuery(
    watched ? { expression: watched, revision: moment.run.revision } : null,
    async (client, asked) => asked && client.flows.checkExpression({ ...asked, run_id: run.id }),
  );
  if (roleProblem) {
    return (
      <Section title="Evaluate">
        <p className="hint">{roleProblem}</p>
      </Section>
    );
  }

  function jump(name: string, isFirst: boolean): ReactNode {
    function go(): void {
      const [search, what] = [{ expression: text }, 'moment at which this becomes true'];
      setWatched(text.trim());
      if (isFirst) find({ ...search, from: 0 }, what);
      else findNext(inspection, search, what);
    }
    return (
      <button type="button" className="text-button" disabled={finding || !text.trim()} onClick={go}>
        {name}
      </button>
    );
  }
  const jumps = (
    <span className="row">
      {jump('First true', true)}
      {jump('Next true', false)}
    </span>
  );
  const problem = error?.message ?? (verdict?.ok === false && verdict.diagnostics.at(-1)!.message);
  return (
    <Section title="Evaluate" aside={jumps}>
      <ExpressionInput
        label="Expression to evaluate"
        placeholder="An expression, then Enter"
        value={text}
        variables={variables}
        onChange={setText}
        onSubmit={() => setWatched(text.trim())}
      />
      {watched === text.trim() && (verdict || error) && (
        <output aria-label="Value">
          {problem ? <p className="problem">{problem}</p> : <JsonView value={verdict!.value} depth={1} />}
        </output>
      )}
      {watched && <MergeNote />}
    </Section>
  );
}

/** Says why a variable changes at the close of a loop, and not at any write in it. */
function MergeNote(): ReactNode {
  const { event, changes } = useInspection().moment;
  if (event.type !== 'loop_closed' || changes.length === 0) return null;
  return (
    <p className="hint">
      The iterations of {nodeOf(event.key)} ran in parallel, and each saw only its own writes. They were combined into{' '}
      {changes.map(({ name }) => name).join(', ')} at this event, as the loop closed.
    </p>
  );
}
