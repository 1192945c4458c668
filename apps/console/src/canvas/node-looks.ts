import {
  CircleQuestionMark,
  CircleX,
  CornerDownLeft,
  Flag,
  GitFork,
  ListRestart,
  Merge,
  Play,
  Radio,
  Repeat,
  Split,
  Timer,
  UserCheck,
  Variable,
  Workflow,
  Zap,
  type LucideIcon,
} from 'lucide-react';
import { toText } from '#libs/expression';
import { isJsonObject, type Json, type JsonObject } from '#libs/json';
import { OTHER_OUTCOMES, type NodeType, type OutlineNode } from '#libs/flow';
import type { Tone } from '../ui/tone.js';

export interface Look {
  name: string;
  icon: LucideIcon;
  tone: Tone;
  /** Gives the line that is shown under a node's name. */
  summary?: (node: JsonObject) => Json | undefined;
}

const LOOKS: Record<NodeType, Look> = {
  start: { name: 'Start', icon: Play, tone: 'success', summary: startSummary },
  step: { name: 'Step', icon: Zap, tone: 'accent', summary: ({ handler, service }) => handler ?? service },
  branch: { name: 'Branch', icon: Split, tone: 'warning', summary: ({ value_expr }) => value_expr },
  set_vars: {
    name: 'Set variables',
    icon: Variable,
    tone: 'teal',
    summary: ({ assignments }) =>
      mappingsIn(assignments)
        .map(({ name }) => words(name))
        .join(', '),
  },
  loop: { name: 'Loop', icon: Repeat, tone: 'violet', summary: loopSummary },
  loop_end: { name: 'Loop end', icon: CornerDownLeft, tone: 'violet' },
  foreach: { name: 'For each', icon: ListRestart, tone: 'violet', summary: loopSummary },
  fork: { name: 'Fork', icon: GitFork, tone: 'violet' },
  join: {
    name: 'Join',
    icon: Merge,
    tone: 'violet',
    summary: ({ mode, fork_ref }) =>
      fork_ref === undefined ? words('waits for', mode ?? 'all') : words(mode ?? 'joins', mode && 'of', fork_ref),
  },
  wait: {
    name: 'Wait',
    icon: Timer,
    tone: 'neutral',
    summary: ({ duration, until }) => (typeof duration === 'number' ? `${duration} s` : (duration ?? until)),
  },
  approval: { name: 'Approval', icon: UserCheck, tone: 'neutral' },
  wait_event: {
    name: 'Wait for event',
    icon: Radio,
    tone: 'neutral',
    summary: ({ event }) => event && words('on', event),
  },
  subflow: { name: 'Subflow', icon: Workflow, tone: 'accent', summary: ({ flow }) => flow },
  end: {
    name: 'End',
    icon: Flag,
    tone: 'neutral',
    summary: ({ fail, outcome }) => (fail === undefined ? outcome : 'fails the run'),
  },
  fail: { name: 'Fail', icon: CircleX, tone: 'danger', summary: ({ message }) => message },
};

export function lookOf(type: NodeType | undefined): Look {
  return type ? LOOKS[type] : { name: 'Unknown type', icon: CircleQuestionMark, tone: 'danger' };
}

export function titleOf({ id, written }: OutlineNode): string {
  return words(written.label) || id;
}

export function summaryOf({ type, written, entry }: OutlineNode): string {
  if (entry?.kind === 'if' || entry?.kind === 'break_if')
    return words(entry.kind.replace('_', ' '), entry.written[entry.kind]);
  const { name, summary } = lookOf(type);
  return words(summary?.(written)) || name;
}

/** Gives a case's label if it has one, and otherwise the outcome's name. */
export function outcomeLabel({ written }: OutlineNode, outcome: string): string {
  if (outcome === OTHER_OUTCOMES) return 'any other';
  const item = mappingsIn(written.cases).find(({ id }) => `case:${words(id)}` === outcome);
  return item ? words(item.label) || words(item.id) : outcome;
}

function startSummary({ trigger, cron, schedules, webhook, kafka }: JsonObject): Json | undefined {
  return words(cron, schedules && 'schedules', webhook && 'webhook', kafka && 'kafka') || (trigger ?? 'manual');
}

function loopSummary(node: JsonObject): string {
  const { loop_mode: mode, condition, count, items_expr, items, as, max_parallel_iterations: width } = node;
  const pace = typeof width === 'number' && width > 1 ? `· ${width} at once` : undefined;
  if (mode === 'while' || mode === 'until') return words(mode, condition);
  if (mode === 'count') return words(count, 'times', pace);
  return words('for each', as ?? 'item', 'in', items_expr ?? items ?? '…', pace);
}

function words(...values: (Json | undefined)[]): string {
  return values
    .map((value) => toText(value ?? ''))
    .filter(Boolean)
    .join(' ');
}

function mappingsIn(value: Json | undefined): JsonObject[] {
  return Array.isArray(value) ? value.filter(isJsonObject) : [];
}
