import { useMemo, useState, type ReactNode } from 'react';
import { variablesInScope } from '#libs/flow';
import { ExpressionInput } from '../code/expression-input.js';
import { JsonView } from '../ui/json-view.js';
import { Section, useRoleProblem } from './parts.js';
import { useInspection, useCoalescedQuery } from './use-run.js';

/** Shows an expression's value at the current moment, and updates it as a debugger's watch does. */
export function Evaluator(): ReactNode {
  const { run, source, moment, find, finding } = useInspection();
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

  function jump(name: string, from: number): ReactNode {
    function go(): void {
      setWatched(text.trim());
      find({ expression: text, from }, `${from > 0 ? 'later ' : ''}moment at which this becomes true`);
    }
    return (
      <button type="button" className="text-button" disabled={finding || !text.trim()} onClick={go}>
        {name}
      </button>
    );
  }
  const jumps = (
    <span className="row">
      {jump('First true', 0)}
      {jump('Next true', moment.run.revision)}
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
    </Section>
  );
}
