import { useMemo, useSyncExternalStore, type ReactNode } from 'react';
import { isDownloadable, type Downloadable, type Step } from '#libs/client';
import type { LogLevel } from '#libs/engine';
import { toText } from '#libs/expression';
import { BinaryValue, placeWithin, type Place } from '../ui/binary-value.js';
import type { Tone } from '../ui/tone.js';
import { Section } from './parts.js';
import { useInspection } from './use-run.js';
import { duration, numeral } from './words.js';

const FILES_SHOWN = 20;
const LEVEL_TONES: Record<LogLevel, Tone> = { debug: 'neutral', info: 'neutral', warn: 'warning', error: 'danger' };

/** Shows what a step has reported while this page was open, and shortly before. */
export function Progress({ stepKey }: { stepKey: string }): ReactNode {
  const { reports } = useInspection();
  const text = useSyncExternalStore(reports.count.subscribe, () => reports.textOf(stepKey));
  if (text === undefined) return null;
  return (
    <Section title="Progress" aside={<span className="hint">Live, and not stored</span>}>
      <div className="step-text" tabIndex={0}>
        <pre>{text}</pre>
      </div>
    </Section>
  );
}

/** Lists a step's binary values, however deep they lie. */
export function Files({ step }: { step: Step }): ReactNode {
  const { id } = useInspection().run;
  const files = useMemo(
    () =>
      (['output', 'checkpoint', 'params'] as const).flatMap((part) =>
        filesIn(step[part], { id, key: step.key, path: `/${part}` }),
      ),
    [step],
  );
  if (files.length === 0) return null;
  return (
    <Section title="Files">
      <ol className="entries files">
        {files.slice(0, FILES_SHOWN).map(({ value, place }) => (
          <li key={place.path} data-tone="neutral">
            <p className="mono muted">{place.path}</p>
            <BinaryValue value={value} place={place} />
          </li>
        ))}
      </ol>
      {files.length > FILES_SHOWN && (
        <p className="hint">{numeral(files.length - FILES_SHOWN)} more are among the values below.</p>
      )}
    </Section>
  );
}

function filesIn(value: unknown, place: Place): { value: Downloadable; place: Place }[] {
  if (typeof value !== 'object' || value === null) return [];
  if (isDownloadable(value)) return [{ value, place }];
  return Object.entries(value).flatMap(([key, inner]) =>
    typeof inner === 'object' ? filesIn(inner, placeWithin(place, key)!) : [],
  );
}

export function Attempts({ step }: { step: Step }): ReactNode {
  if (step.attempt_log.length === 0) return null;
  return (
    <Section title="Attempts">
      <ol className="entries">
        {step.attempt_log.map(({ attempt, ended_at, queued_ms, worked_ms, error, retry_in_ms }, index) => (
          <li key={index} data-tone={error ? 'danger' : 'success'}>
            <div className="row spread">
              <strong>
                Attempt {attempt} {error ? 'failed' : 'succeeded'}
              </strong>
              <span className="muted">{timeInto(step, ended_at)}</span>
            </div>
            <p className="hint">
              It {queued_ms > 0 && `waited ${duration(queued_ms)} for its turn, and `}worked for {duration(worked_ms)}.
            </p>
            {error && <p className="long-text">{error.message}</p>}
            {retry_in_ms !== null && <p className="hint">The next follows after {duration(retry_in_ms)}.</p>}
          </li>
        ))}
      </ol>
    </Section>
  );
}

export function Logs({ step }: { step: Step }): ReactNode {
  const logged = step.attempt_log.filter(({ logs }) => logs?.length);
  if (logged.length === 0) return null;
  return (
    <Section title="Logs">
      <div className="step-text" tabIndex={0}>
        <div>
          {logged.map(({ attempt, logs, logs_dropped }, index) => (
            <div key={index}>
              {step.attempt_log.length > 1 && <strong>Attempt {attempt}</strong>}
              {logs_dropped && <p className="hint">Earlier lines were not kept.</p>}
              {logs!.map(({ at, level, message, data }, line) => (
                <pre key={line}>
                  <span className="log-level" data-tone={LEVEL_TONES[level]}>
                    {timeInto(step, at)} {level}
                  </span>{' '}
                  {message} {data !== undefined && toText(data)}
                </pre>
              ))}
            </div>
          ))}
        </div>
      </div>
    </Section>
  );
}

/** A worker's clock may be behind the server's. */
function timeInto({ started_at }: Step, at: number): string {
  return `+${duration(Math.max(0, at - Date.parse(started_at)))}`;
}
