import { ChevronLeft, ChevronRight, RotateCcw, X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Step } from '#libs/client';
import { nodeOf } from '#libs/engine';
import { toText } from '#libs/expression';
import { getKey, isJsonObject, type JsonObject } from '#libs/json';
import type { BranchNode, OutlineNode } from '#libs/flow';
import { titleOf } from '../canvas/node-looks.js';
import { TypeIcon } from '../canvas/nodes.js';
import { IconButton } from '../ui/button.js';
import { JsonView } from '../ui/json-view.js';
import { Badge, Loaded, Notice } from '../ui/states.js';
import { WaitingForms } from './answers.js';
import { executionOf } from './decorations.js';
import { Iterations } from './iterations.js';
import { Action, ErrorNotice, Facts, RunLink, Section, Status } from './parts.js';
import { RetryDialog } from './retry-dialog.js';
import { findNext, useInspection, useCoalescedQuery } from './use-run.js';
import { brief, duration, durationOf, numeral, pathName } from './words.js';

const WAITING_SHOWN = 5;

/** Shows a node's execution at the current moment. */
export function NodePanel({ node }: { node: OutlineNode }): ReactNode {
  const inspection = useInspection();
  const { run, moment, select } = inspection;
  const seen = executionOf(moment, node.id);
  const step = (backwards: boolean): void =>
    findNext(inspection, { node: node.id }, `execution of ${node.id}`, backwards);
  // An execution that has ended does not change, so only an open one is loaded again as the run goes on.
  const isOpen = seen?.status === 'running' || seen?.status === 'waiting';
  const query = useCoalescedQuery({ key: seen?.key, revision: isOpen && run.revision }, async (client, { key }) =>
    key === undefined ? null : client.runs.step(run.id, key),
  );
  const waiting = run.waiting.filter(({ key }) => key.split('/')[0] === seen?.key).slice(0, WAITING_SHOWN);
  return (
    <aside className="side-panel" aria-label={`Node ${node.id}`}>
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
          <Loaded query={query}>{(found) => found && <Execution step={found} />}</Loaded>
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

function Execution({ step }: { step: Step }): ReactNode {
  const { run, source, moment, goTo } = useInspection();
  const [retrying, setRetrying] = useState(false);
  const { key, status, output, error, params, attempt_log, ended_revision: end } = step;
  // A failed `if` shows as a step of its entry, but has none of that entry's parts.
  const planned = source.plan.nodes.find(({ id }) => id === nodeOf(key));
  const endsLater = end !== null && end > moment.run.revision;
  const eventLink = (revision: number): ReactNode => (
    <button type="button" className="text-button" onClick={() => goTo(revision)}>
      {numeral(revision)}
    </button>
  );
  return (
    <>
      <div className="row">
        <code className="clip">{key}</code>
        <Status status={endsLater ? (executionOf(moment, step.node)?.status ?? 'running') : status} />
        {step.reused && <Badge tone="teal">reused</Badge>}
        {step.queued_for && <Badge tone="neutral">queued for {step.queued_for}</Badge>}
        <span className="grow" />
        {run.ended_at && (
          <Action icon={RotateCcw} onClick={() => setRetrying(true)}>
            Retry from here
          </Action>
        )}
      </div>
      {endsLater && (
        <Notice tone="neutral">
          <p className="hint">Still open at this moment. Below is how it ended, at event {eventLink(end)}.</p>
        </Notice>
      )}
      {error && <ErrorNotice error={error} />}
      <Facts
        facts={{
          Outcome: step.outcome,
          Iteration: pathName(step.iteration_path),
          Took: durationOf(step),
          Events: (
            <span>
              {eventLink(step.started_revision)}
              {end !== null && end !== step.started_revision && <> to {eventLink(end)}</>}
            </span>
          ),
          'Child run': step.child && <RunLink id={step.child} />,
        }}
      />
      {planned && 'body' in planned && (output !== null || error === null) && <Iterations key={key} activation={key} />}
      {planned?.type === 'branch' && isJsonObject(output) && <Cases branch={planned} output={output} />}
      {params && (
        <Section title="Parameters">
          <JsonView value={params} place={{ id: run.id, key, path: '/params' }} />
        </Section>
      )}
      {output !== null && (
        <Section title="Output">
          <JsonView
            value={output}
            place={{ id: run.id, key, path: '/output' }}
            depth={planned && 'body' in planned ? 1 : 2}
          />
        </Section>
      )}
      {attempt_log.length > 0 && <Attempts log={attempt_log} began={Date.parse(step.started_at)} />}
      {retrying && <RetryDialog from={key} onClose={() => setRetrying(false)} />}
    </>
  );
}

function Cases({ branch, output }: { branch: BranchNode; output: JsonObject }): ReactNode {
  const row = (id: string, name: string, test: string, value: string): ReactNode => (
    <li key={id} className="row" data-tone={output.chosen === id ? 'success' : 'neutral'}>
      <div className="grow">
        <strong>{name}</strong>
        <p className="mono muted">{test}</p>
      </div>
      <Badge tone={output.chosen === id ? 'success' : 'neutral'}>{value}</Badge>
    </li>
  );
  return (
    <Section title="Cases">
      {branch.value_expr !== undefined && (
        <p className="mono long-text">
          {branch.value_expr} = <strong>{brief(output.value)}</strong>
        </p>
      )}
      <ol className="entries">
        {branch.cases.map(({ id, label, when, equals }) => {
          const value = getKey(output.evaluated as JsonObject, id) ?? 'not evaluated';
          return row(id, label ?? id, when ?? `equals ${brief(equals)}`, toText(value));
        })}
        {row('else', 'else', '', output.chosen === 'else' ? 'taken' : 'not taken')}
      </ol>
    </Section>
  );
}

function Attempts({ log, began }: { log: Step['attempt_log']; began: number }): ReactNode {
  return (
    <Section title="Attempts">
      <ol className="entries">
        {log.map(({ attempt, ended_at, queued_ms, worked_ms, error, retry_in_ms, logs, logs_dropped }, index) => (
          <li key={index} data-tone={error ? 'danger' : 'success'}>
            <div className="row spread">
              <strong>
                Attempt {attempt} {error ? 'failed' : 'succeeded'}
              </strong>
              <span className="muted">+{duration(ended_at - began)}</span>
            </div>
            {queued_ms > 0 && (
              <p className="hint">
                It waited {duration(queued_ms)} for its turn, and worked for {duration(worked_ms)}.
              </p>
            )}
            {error && <p className="long-text">{error.message}</p>}
            {logs_dropped && <p className="hint">Earlier lines of the log were not kept.</p>}
            {logs?.map(({ level, message, data }, line) => (
              <p key={line} className="long-text">
                <span className="muted">{level}</span> {message} {data !== undefined && toText(data)}
              </p>
            ))}
            {retry_in_ms !== null && <p className="hint">The next follows after {duration(retry_in_ms)}.</p>}
          </li>
        ))}
      </ol>
    </Section>
  );
}
