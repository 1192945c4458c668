import type { ListedStep } from '#libs/client';
import { nodeOf, type NodeMoment, type RunEvent } from '#libs/engine';
import { getKey } from '#libs/json';
import { BODY_OUTCOMES, END, type AddedNodes, type Outline, type OutlineNode } from '#libs/flow';
import type { Moment } from '#libs/history';
import type { Decoration, Decorations } from '../canvas/flow-canvas.js';
import { iterationName, numeral } from './words.js';

/** Gives the node that a moment is about. */
export function subjectOf({ event, run }: Moment, added: AddedNodes): string | undefined {
  if ('key' in event) return added.get(nodeOf(event.key))?.entry ?? nodeOf(event.key);
  if (event.type === 'token_ended') return event.target;
  return run.paused_before ?? run.error?.node ?? (run.waiting[0] && nodeOf(run.waiting[0].key.split('/')[0]!));
}

/**
 * Gives a node's current execution. The execution that failed the run is still given after its iteration has closed.
 */
export function executionOf({ nodes, run: { error } }: Moment, id: string): NodeMoment | undefined {
  const seen = getKey<NodeMoment>(nodes, id);
  if (error?.node !== id || error.key === null || seen?.key === error.key) return seen;
  return { key: error.key, status: 'failed', outcome: null, error, executions: seen?.executions ?? 1 };
}

/** `nearby` holds the executions around the moment. Only they say which edge a pipeline took and what was undone. */
export function decorationsOf(
  outline: Outline,
  moment: Moment,
  breakpoints: string[],
  nearby: ListedStep[],
  subject: string | undefined,
): Decorations {
  // A run tells nothing of the end that the compiler added to a loop, so that end is not dimmed as if it had not run.
  const shown = outline.nodes.filter(({ type }) => type !== 'loop_end' || outline.kind !== 'nested');
  return new Map(
    shown.map((node): [string, Decoration] => {
      const { id } = node;
      const execution = executionOf(moment, id);
      const stage = nearby.find(({ key, edge_taken }) => key === execution?.key && edge_taken !== undefined);
      const undo = nearby.find(({ key }) => key === `${execution?.key}:undo`);
      return [
        id,
        {
          status: execution?.status,
          fired: execution && (stage && execution.outcome ? outcomesTaken(outline, stage) : firedBy(node, execution)),
          badge: noteOf(moment, id, undo) ?? (execution && badgeOf(moment, execution)),
          breakpoint: breakpoints.includes(id),
          highlighted: id === subject,
          dimmed: !execution && id !== subject,
        },
      ];
    }),
  );
}

function firedBy({ type }: OutlineNode, { outcome, progress, status }: NodeMoment): string[] {
  const body = type && BODY_OUTCOMES[type];
  const entered = body && (status === 'running' || progress?.started !== 0);
  return [...(outcome ? [outcome] : []), ...(entered ? [body] : [])];
}

function outcomesTaken({ edges }: Outline, { node, edge_taken: taken }: ListedStep): string[] {
  if (taken === 'sequential') return ['success'];
  const target = !taken || taken.goto === 'end' ? END : taken.goto;
  const ways = edges.filter(({ from, to }) => from === node && to === target).map(({ outcome }) => outcome);
  return ways.filter((way) => way.startsWith('stop if') === !taken).slice(0, 1);
}

function noteOf({ run, event }: Moment, id: string, undo: ListedStep | undefined): string | undefined {
  if (undo?.ended_revision && undo.ended_revision <= run.revision) return undo.error ? 'not undone' : 'undone';
  return run.paused_before === id ? 'next' : isDropAt(event, id) ? 'arrival dropped' : undefined;
}

function isDropAt(event: RunEvent, id: string): boolean {
  return event.type === 'token_ended' && event.how === 'dropped' && event.target === id;
}

function badgeOf({ loops, focus }: Moment, { key, progress, executions }: NodeMoment): string | undefined {
  const loop = loops.find((open) => open.key === key) ?? progress;
  if (!loop) return executions > 1 ? `× ${numeral(executions)}` : undefined;
  const { started, total, failed } = loop;
  if (started === 0) return progress && 'no iterations';
  const index = focus.find((iteration) => iteration.key === key)?.index ?? started - 1;
  const [of, failures] = [total === null ? '' : ` / ${numeral(total)}`, failed ? ` · ${numeral(failed)} failed` : ''];
  return iterationName(index) + of + failures;
}
