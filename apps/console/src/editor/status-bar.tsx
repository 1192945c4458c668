import { CircleAlert, CircleCheck, TriangleAlert } from 'lucide-react';
import { groupBy } from '../group-by.js';
import { useState, type ReactNode } from 'react';
import { BUDGET_MAX, formSchema } from '#libs/flow';
import { asSchema } from '../ui/json-schema.js';
import { toneOf, type Problem, type Verdict } from './checking.js';
import { useEditing } from './editing.js';

const LISTED_MAX = 200;
const DEFAULT_BUDGET = asSchema(asSchema(formSchema('flow').properties).max_total_node_executions).default as number;

export function StatusBar({ verdict, onPick }: { verdict: Verdict; onPick: (problem: Problem) => void }): ReactNode {
  const { value, outline } = useEditing();
  const [open, setOpen] = useState(false);
  const { problems, estimate } = verdict;
  const written = asSchema(value).max_total_node_executions;
  const budget = typeof written === 'number' ? written : outline.kind === 'nested' ? BUDGET_MAX : DEFAULT_BUDGET;
  const overBudget = problems.filter(({ code }) => code.startsWith('budget_'));
  const counts = [...groupBy(problems, ({ severity }) => severity)].map(
    ([severity, { length }]) => `${length} ${severity}${length > 1 ? 's' : ''}`,
  );
  return (
    <footer className="status-bar">
      {open && problems.length > 0 && <ProblemList problems={problems} onPick={onPick} />}
      <div className="row">
        {problems.length === 0 ? (
          <span className="row grow" data-tone="success">
            <CircleCheck size={14} />
            No problems
          </span>
        ) : (
          <button
            type="button"
            className="row grow"
            data-tone={toneOf(problems)}
            aria-expanded={open}
            onClick={() => setOpen(!open)}
          >
            <CircleAlert size={14} />
            <strong>{counts.sort().join(', ')}</strong>
            {!open && (
              <span className="muted clip">
                {(problems.find(({ severity }) => severity === 'error') ?? problems[0]!).message}
              </span>
            )}
          </button>
        )}
        {estimate === 0 ? null : outline.kind === 'pipeline' ? (
          <span className="muted">At most {estimate.toLocaleString('en')} steps</span>
        ) : (
          <span
            className="row muted estimate"
            data-tone={overBudget.length > 0 ? toneOf(overBudget) : 'accent'}
            title="Each node counts once for each pass of the loops around it. A loop whose bound is not known counts once."
          >
            Estimate {estimate.toLocaleString('en')} of {budget.toLocaleString('en')} executions
            <progress aria-label="Estimate against the budget" value={estimate} max={budget} />
          </span>
        )}
      </div>
    </footer>
  );
}

export function ProblemList({
  problems,
  onPick,
}: {
  problems: Problem[];
  onPick: (problem: Problem) => void;
}): ReactNode {
  return (
    <div className="choices problems" role="group" aria-label="Problems">
      {problems.slice(0, LISTED_MAX).map((problem, index) => (
        <button key={index} type="button" data-tone={toneOf([problem])} onClick={() => onPick(problem)}>
          {problem.severity === 'error' ? <CircleAlert size={14} /> : <TriangleAlert size={14} />}
          <span className="grow">
            {problem.node !== null && <strong>{problem.node}: </strong>}
            {problem.message}
          </span>
          {problem.line !== null && <span className="muted">line {problem.line}</span>}
        </button>
      ))}
    </div>
  );
}
