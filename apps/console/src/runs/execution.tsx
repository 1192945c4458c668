import { RotateCcw } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Step } from '#libs/client';
import { nodeOf, undoneBy } from '#libs/engine';
import { toText } from '#libs/expression';
import { getKey, isJsonObject, type JsonObject } from '#libs/json';
import type { BranchNode } from '#libs/flow';
import { JsonView } from '../ui/json-view.js';
import { Badge, Loaded, Notice } from '../ui/states.js';
import { nodeIn } from './decorations.js';
import { Iterations } from './iterations.js';
import { Action, ErrorNotice, Facts, RunLink, Section, Status } from './parts.js';
import { RetryDialog } from './retry-dialog.js';
import { Attempts, Files, Logs, Progress } from './step-work.js';
import { useCoalescedQuery, useInspection } from './use-run.js';
import { brief, duration, durationOf, numeral, pathName } from './words.js';

/** Shows one execution of a node, or one compensation. */
export function Execution({ stepKey }: { stepKey: string }): ReactNode {
  const { run } = useInspection();
  // An execution that has ended does not change, so only an open one is loaded again as the run goes on.
  const [wanted, setWanted] = useState({ key: stepKey, revision: run.revision });
  const query = useCoalescedQuery(wanted, (client, { key }) => client.runs.step(run.id, key));
  const hasEnded = query.data?.key === stepKey && query.data.ended_revision !== null;
  if (wanted.key !== stepKey || (!hasEnded && wanted.revision !== run.revision))
    setWanted({ key: stepKey, revision: run.revision });
  return <Loaded query={query}>{(step) => <Details step={step} />}</Loaded>;
}

function Details({ step }: { step: Step }): ReactNode {
  const { run, source, moment, goTo } = useInspection();
  const [retrying, setRetrying] = useState(false);
  const { key, output, error, params, checkpoint, ended_revision: end } = step;
  const isUndo = undoneBy(key) !== undefined;
  // A failed `if` shows as a step of its entry, but has none of that entry's parts.
  const planned = source.plan.nodes.find(({ id }) => id === nodeOf(key));
  const isLoop = planned !== undefined && 'body' in planned;
  const endsLater = end !== null && end > moment.run.revision;
  const seen = nodeIn(moment, step.node);
  const status = !endsLater ? step.status : seen?.key === key ? seen.status : 'running';
  const isQueued = end === null && step.type === 'step' && (step.attempts === 0 || step.queued_for !== undefined);
  const eventLink = (revision: number): ReactNode => (
    <button type="button" className="text-button" onClick={() => goTo(revision)}>
      {numeral(revision)}
    </button>
  );
  const part = (title: string, value: unknown, path: string, depth?: number): ReactNode => (
    <Section title={title}>
      <JsonView value={value} place={{ id: run.id, key, path }} depth={depth} />
    </Section>
  );
  return (
    <>
      <div className="row wrap">
        <code className="clip">{key}</code>
        <Status status={status} />
        {step.reused && <Badge tone="teal">reused</Badge>}
        {isQueued && <Badge tone="neutral">queued{step.queued_for && ` for ${step.queued_for}`}</Badge>}
        <span className="grow" />
        {run.ended_at && !isUndo && (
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
          ...timesOf(step),
          Events: (
            <span>
              {eventLink(step.started_revision)}
              {end !== null && end !== step.started_revision && <> to {eventLink(end)}</>}
            </span>
          ),
          'Child run': step.child && <RunLink id={step.child} />,
        }}
      />
      {isLoop && end !== step.started_revision && <Iterations key={key} activation={key} />}
      {planned?.type === 'branch' && isJsonObject(output) && <Cases branch={planned} output={output} />}
      <Progress stepKey={key} />
      <Files step={step} />
      {params && part('Parameters', params, '/params')}
      {output !== null && part('Output', output, '/output', isLoop ? 1 : 2)}
      {checkpoint !== undefined && part('Checkpoint', checkpoint, '/checkpoint')}
      <Logs step={step} />
      <Attempts step={step} />
      {retrying && <RetryDialog from={key} onClose={() => setRetrying(false)} />}
    </>
  );
}

/** The time worked is given only when every attempt has ended and is in the log. */
function timesOf({ queued_ms, attempts, attempt_log: log }: Step): { Queued?: string; Worked?: string } {
  const isWhole = log[0]?.attempt === 1 && log.at(-1)!.attempt >= attempts;
  if (!isWhole) return { Queued: queued_ms ? duration(queued_ms) : undefined };
  return { Queued: duration(queued_ms ?? 0), Worked: duration(log.reduce((sum, { worked_ms }) => sum + worked_ms, 0)) };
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
