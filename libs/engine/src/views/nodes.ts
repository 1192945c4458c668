import type { StepError } from '../attempt.js';
import { Activation } from '../state/activation.js';
import { Call } from '../state/execution-kinds.js';
import type { Iterated, NodeRecord, UndoCount } from '../state/node-record.js';
import type { RunState } from '../state/run-state.js';
import type { Execution, Frame } from '../state/tree.js';
import { edgeTaken, isOpenStep, statusOfOpen, type StepView } from './trace.js';

/** One node, as seen from a frame at one moment. */
export interface NodeMoment extends Pick<StepView, 'key' | 'status' | 'outcome' | 'edge_taken'> {
  error: StepError | null;
  /** This lists `outcome`, or for a node of a loop that is not in view, every outcome that it has taken there. */
  outcomes: string[];
  /** How often it has started in the whole run so far. */
  executions: number;
  /** A head whose loop has opened says here how far the loop got. */
  progress?: Iterated;
  /** A node has this once one of its compensations has begun. `running` counts those that have not ended. */
  undos?: UndoCount & { running: number };
}

type Shown = Omit<NodeMoment, 'outcomes' | 'executions' | 'undos'>;

/**
 * Gives what each node has done, as seen from a frame. A node is looked for in the innermost frame in view whose body holds
 * it, and in all the iterations beneath that one. Of several executions that are open there, `key` names the one to show.
 */
export function nodesAt(state: RunState, frame: Frame, key?: string): Record<string, NodeMoment> {
  const inView = framesRound(frame);
  const homes = new Map(
    state.plan.nodes.map((node) => [
      node.id,
      inView.find(({ activation }) => !activation || state.program.isWithin(node, activation.node))!,
    ]),
  );
  const wanted = new Set([key, ...inView.map(({ activation }) => activation?.key)]);
  const open = new Map<string, Execution>();
  const undoing = new Map<string, string[]>();
  for (const execution of state.open.values()) {
    const { id } = execution.node;
    if (!isOpenStep(execution) || !framesRound(execution.lane.frame).includes(homes.get(id)!)) continue;
    if (execution instanceof Call && execution.undoes) {
      // What comes before a step undoes an earlier run's work, and none of this run's.
      if (!execution.precedes && undoing.get(id)?.push(execution.key) === undefined) undoing.set(id, [execution.key]);
    } else if (!open.has(id) || !wanted.has(open.get(id)!.key)) {
      open.set(id, execution);
    }
  }

  const nodes: [string, NodeMoment][] = [];
  for (const [id, home] of homes) {
    const [record, execution] = [home.records?.get(id), open.get(id)];
    const isOpen = execution && !(record && wanted.has(record.key));
    const shown = isOpen ? shownOpen(execution) : record && shownEnded(state, id, record);
    if (!shown) continue;
    const outcomes = record?.outcomes?.slice() ?? (shown.outcome === null ? [] : [shown.outcome]);
    const undos = record?.undos && undosOf(record.undos, undoing.get(id) ?? []);
    nodes.push([id, { ...shown, outcomes, executions: state.starts.get(id) ?? 0, ...(undos && { undos }) }]);
  }
  return Object.fromEntries(nodes);
}

/** Lists a frame and those round it, innermost first. */
function framesRound({ origin }: Frame): Frame[] {
  return origin.outer ? [origin, ...framesRound(origin.outer)] : [origin];
}

function shownOpen(execution: Execution): Shown {
  const progress = execution instanceof Activation && { progress: execution.iterated };
  return { key: execution.key, status: statusOfOpen(execution), outcome: null, error: null, ...progress };
}

function shownEnded(state: RunState, id: string, record: NodeRecord): Shown {
  const { key, status, outcome, error = null, edge, iterated } = record;
  const node = state.program.node(id);
  const stage = node.type === 'step' && node.stage && { edge_taken: edgeTaken(node, edge) };
  return { key, status, outcome, error, ...stage, ...(iterated && { progress: iterated }) };
}

function undosOf(count: UndoCount, running: string[]): NodeMoment['undos'] {
  const key = count.failed > 0 ? count.key : (running.at(-1) ?? count.key);
  return key === null ? undefined : { ...count, key, running: running.length };
}
