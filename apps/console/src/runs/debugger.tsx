import { ChevronFirst, ChevronLast, ChevronLeft, ChevronRight, CircleAlert, PanelBottom } from 'lucide-react';
import { useEffect, useEffectEvent, useState, type ReactNode } from 'react';
import { Button, IconButton, Segments } from '../ui/button.js';
import { Evaluator } from './evaluator.js';
import { EventList } from './event-list.js';
import { sentenceOf, tellsOfFailure } from './sentences.js';
import { Timeline } from './timeline.js';
import { findNext, useInspection, type Inspection } from './use-run.js';
import { Variables } from './variables.js';
import { numeral } from './words.js';

const VIEWS = [
  { value: 'events', text: 'Events' },
  { value: 'timeline', text: 'Timeline' },
];
const STRIDE = 10;
const HAS_OWN_KEYS = 'input:not([type=range], [type=checkbox]), select, textarea, .cm-editor, dialog, [data-own-keys]';

/** Shows the controls that move through a run's events, and the run's state at the current event. */
export function Debugger(): ReactNode {
  const inspection = useInspection();
  const { run, moment, at, goTo, finding } = inspection;
  const [view, setView] = useState('events');
  const [isOpen, setOpen] = useState(true);
  useKeys(inspection);
  const sentence = sentenceOf(moment.event, inspection.added);
  const isLatest = at === run.revision;
  return (
    <section className="debugger" aria-label="Replay">
      <h2 className="unseen">Replay</h2>
      <div className="row transport">
        <IconButton icon={ChevronFirst} label="First event (Home)" onClick={() => goTo(1)} />
        <IconButton icon={ChevronLeft} label="Previous event (←)" onClick={() => goTo(at - 1)} />
        <IconButton icon={ChevronRight} label="Next event (→)" onClick={() => goTo(at + 1)} />
        <IconButton icon={ChevronLast} label="Latest event (End)" onClick={() => goTo(undefined)} />
        <input
          type="range"
          className="grow"
          aria-label="Event"
          aria-valuetext={`Event ${at} of ${run.revision}`}
          min={1}
          max={run.revision}
          value={at}
          onChange={({ target }) => goTo(target.valueAsNumber)}
        />
        <span className="position">
          {numeral(at)} <span className="muted">/ {numeral(run.revision)}</span>
        </span>
        {!run.ended_at && (
          <Button aria-pressed={isLatest} title="Follow the run" onClick={() => goTo(undefined)}>
            Live
          </Button>
        )}
        <Button
          icon={CircleAlert}
          busy={finding}
          title="F, or Shift+F for the previous one"
          onClick={() => findNext(inspection, { failure: true }, 'failure')}
        >
          Next failure
        </Button>
        <IconButton
          icon={PanelBottom}
          label="Events and variables"
          aria-pressed={isOpen}
          onClick={() => setOpen(!isOpen)}
        />
      </div>
      <div className="row now">
        <p
          className="clip grow"
          role="status"
          aria-label="This moment"
          aria-live={isLatest && run.status === 'running' ? 'off' : 'polite'}
          title={sentence}
          data-revision={moment.run.revision}
          data-failure={tellsOfFailure(moment.event) || undefined}
        >
          {sentence}
        </p>
        {isOpen && <Segments label="Show" options={VIEWS} value={view} onChange={setView} />}
      </div>
      {isOpen && (
        <div className="debugger-panes" data-view={view}>
          {view === 'events' ? <EventList /> : <Timeline />}
          <div className="stack state-pane">
            <Variables />
            <Evaluator />
          </div>
        </div>
      )}
    </section>
  );
}

function useKeys(inspection: Inspection): void {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const { at, goTo, selected, select } = inspection;
    const { key, shiftKey, target } = event;
    if ((target as Element).closest(HAS_OWN_KEYS) || event.ctrlKey || event.metaKey || event.altKey) return;
    const stride = shiftKey ? STRIDE : 1;
    if (key === 'ArrowLeft') goTo(at - stride);
    else if (key === 'ArrowRight') goTo(at + stride);
    else if (key === 'Home') goTo(1);
    else if (key === 'End') goTo(undefined);
    else if (key === 'Escape') select(undefined);
    else if (key.toLowerCase() === 'f') findNext(inspection, { failure: true }, 'failure', shiftKey);
    else if (key.toLowerCase() === 'n' && selected)
      findNext(inspection, { node: selected }, `execution of ${selected}`, shiftKey);
    else return;
    event.preventDefault();
  });
  useEffect(() => {
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}
