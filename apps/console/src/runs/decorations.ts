import { nodeOf, undoneBy, type NodeMoment, type RunEvent } from '#libs/engine';
import { getKey } from '#libs/json';
import {
  BODY_OUTCOMES,
  END,
  OTHER_OUTCOMES,
  SKIPPED,
  type AddedNodes,
  type Outline,
  type OutlineNode,
} from '#libs/flow';
import type { Moment } from '#libs/history';
import type { Decoration, Decorations } from '../canvas/elements.js';
import { iterationName, numeral } from './words.js';

/** Gives the node that a moment is about. */
export function subjectOf({ event, run }: Moment, added: AddedNodes): string | undefined {
  if ('key' in event) return added.get(nodeOf(event.key))?.entry ?? nodeOf(event.key);
  if (event.type === 'token_ended') return event.target;
  if ('stop' in event && event.stop.status === 'failed') return event.stop.error.node ?? undefined;
  return run.paused_before ?? run.error?.node ?? (run.waiting[0] && nodeOf(run.waiting[0].key.split('/')[0]!));
}

export function nodeIn({ nodes }: Moment, id: string): NodeMoment | undefined {
  return getKey<NodeMoment>(nodes, id);
}

/** A node's panel shows the execution and the compensation with these keys. */
export interface PanelKeys {
  execution: string;
  undo?: string;
  /** Whether the compensation is what the reader came for, and so goes first. */
  undoLeads: boolean;
}

export function panelKeysOf({ event }: Moment, id: string, { key, status, undos }: NodeMoment): PanelKeys {
  if ('key' in event && nodeOf(event.key) === id && isCompensation(event))
    return { execution: undoneBy(event.key)!, undo: event.key, undoLeads: true };
  if (!undos?.key) return { execution: key, undoLeads: false };
  // The step that was not undone says more than another that succeeded, but not more than one that is open or has failed.
  const execution = undos.failed > 0 && status === 'succeeded' ? undoneBy(undos.key)! : key;
  return { execution, undo: undos.key, undoLeads: undos.failed > 0 };
}

/** Reading a child's compensations has a key like theirs, but is no step. */
function isCompensation({ type, key }: RunEvent & { key: string }): boolean {
  return undoneBy(key) !== undefined && type !== 'undos_requested' && type !== 'undos_read';
}

export function decorationsOf(outline: Outline, moment: Moment, added: AddedNodes): Decorations {
  const subject = subjectOf(moment, added);
  // A moment lists the node that was added for an `if` only once that has skipped its entry.
  const skipped = new Set(Object.keys(moment.nodes).map((id) => added.get(id)?.entry));
  // A run tells nothing of the end that the compiler added to a loop, so that end is not dimmed as if it had not run.
  const shown = outline.nodes.filter(({ type }) => type !== 'loop_end' || outline.kind !== 'nested');
  return new Map(
    shown.map((node): [string, Decoration] => {
      const { id } = node;
      const seen = nodeIn(moment, id);
      const note = noteOf(moment, id);
      return [
        id,
        {
          status: seen?.status,
          fired: [...(seen ? firedBy(outline, node, seen) : []), ...(skipped.has(id) ? [SKIPPED] : [])],
          badge: note ?? (seen && badgeOf(moment, seen)),
          badgeTone: !note && seen?.undos?.failed ? 'danger' : undefined,
          breakpoint: moment.run.breakpoints.includes(id),
          highlighted: id === subject,
          dimmed: !seen && id !== subject,
        },
      ];
    }),
  );
}

/** Says how much of what a node did has been undone. */
export function undoNote({ owed, undone, failed, running }: NonNullable<NodeMoment['undos']>): string {
  const some = (count: number): string => (count < owed ? `${numeral(count)} of ${numeral(owed)} ` : '');
  if (failed > 0) return `${some(failed)}not undone`;
  return undone === 0 && running > 0 ? 'undoing' : `${some(undone)}undone`;
}

/** An outcome that a handler or a child adds, and that is not drawn, leaves by `*`. A nested flow draws that as `success`. */
function portOf({ kind }: Outline, { type, outcomes }: OutlineNode, outcome: string): string {
  // An entry whose `if` fails has the outcome `error`, and leads nowhere.
  if ((type !== 'step' && type !== 'subflow') || outcome === 'error' || outcomes.includes(outcome)) return outcome;
  if (outcomes.includes(OTHER_OUTCOMES)) return OTHER_OUTCOMES;
  return kind === 'nested' ? 'success' : outcome;
}

function firedBy(outline: Outline, node: OutlineNode, seen: NodeMoment): string[] {
  const { id, type } = node;
  const { outcome, progress, edge_taken: taken } = seen;
  if (taken === undefined || outcome === null) {
    const outcomes = seen.outcomes.map((each) => portOf(outline, node, each));
    const body = type && BODY_OUTCOMES[type];
    return body && progress?.started ? [...outcomes, body] : outcomes;
  }
  if (taken === 'sequential') return ['success'];
  const target = !taken || taken.goto === 'end' ? END : taken.goto;
  const ways = outline.edges.filter(({ from, to }) => from === id && to === target).map((edge) => edge.outcome);
  return ways.filter((way) => way.startsWith('stop if') === !taken).slice(0, 1);
}

function noteOf({ run, event }: Moment, id: string): string | undefined {
  if (run.paused_before === id) return 'next';
  return event.type === 'token_ended' && event.how === 'dropped' && event.target === id ? 'arrival dropped' : undefined;
}

function badgeOf({ focus }: Moment, { key, status, progress, executions, undos }: NodeMoment): string | undefined {
  if (undos) return undoNote(undos);
  if (!progress) return executions > 1 ? `× ${numeral(executions)}` : undefined;
  const { started, total, failed } = progress;
  if (started === 0) return status === 'running' ? undefined : 'no iterations';
  const index = focus.find((iteration) => iteration.key === key)?.index ?? started - 1;
  const [of, failures] = [total === null ? '' : ` / ${numeral(total)}`, failed ? ` · ${numeral(failed)} failed` : ''];
  return iterationName(index) + of + failures;
}
