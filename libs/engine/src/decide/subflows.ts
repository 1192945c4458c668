import type { Scope } from '#libs/expression';
import type { Json } from '#libs/json';
import { checkInputs, type SubflowNode } from '#libs/flow';
import type { StepError } from '../attempt.js';
import type { Conclusion, Ending } from '../events.js';
import { planOf } from '../program.js';
import type { Subflow } from '../state/execution-kinds.js';
import { haltsForCredits } from './credits.js';
import type { Decider, Site } from './decider.js';
import { refuseMasked } from './masked-text.js';
import { failAtOnce, recall, reuse } from './outcomes.js';
import { expressionError } from './value-error.js';

const NESTING_MAX = 32;

export function startSubflow(decider: Decider, site: Site<SubflowNode>): void {
  const { lane, node, key } = site;
  const { start, program } = decider.state;
  let params: Json;
  try {
    params = refuseMasked(decider.state, decider.render(node.params, lane.frame));
  } catch (thrown) {
    return failAtOnce(decider, site, expressionError(thrown), 'failure');
  }

  const plan = planOf(program.bundle, node.flow);
  if ((start.parent?.depth ?? 0) >= NESTING_MAX) {
    return failAtOnce(decider, site, failure(`Subflows may nest only ${NESTING_MAX} deep.`), 'failure');
  }
  const checked = checkInputs(plan, params);
  if ('diagnostics' in checked) {
    const problems = checked.diagnostics.map(({ message }) => message).join(' ');
    return failAtOnce(decider, site, failure(`${plan.name} refused its inputs. ${problems}`), 'failure');
  }

  const { inputs } = checked;
  const ask = (scope: Scope): Json => {
    const other = checkInputs(plan, program.value(node.params).render(scope));
    return 'inputs' in other ? other.inputs : null;
  };
  const { reuse: earlier, redo } = recall(decider, site, inputs, ask) ?? {};
  if (earlier) {
    const child = program.reach(node.flow).compensates ? earlier.child : undefined;
    return reuse(decider, site, earlier.output, { outcome: earlier.outcome, child });
  }
  if (haltsForCredits(decider)) return;
  // No id that a user gives may hold `~`, so this one is free.
  const child = `${start.id}~${key.replace('#', '~')}`;
  decider.emit({ type: 'subflow_started', lane: lane.id, key, child, inputs, ...redo });
}

export function endSubflow(decider: Decider, subflow: Subflow, ending: Ending): void {
  const { key, lane, started } = subflow;
  if (lane.cancelled) decider.emit({ type: 'node_ended', key, cancelled: true });
  else decider.emit({ type: 'node_ended', key, ...conclusionOf(started.child, ending) });
}

function conclusionOf(child: string, ending: Ending): Conclusion {
  const failed = (how: string): Conclusion => ({ outcome: 'failure', error: failure(`The child run ${child} ${how}`) });
  switch (ending.status) {
    case 'completed':
      if (ending.outcome === 'failure') return failed('ended with the outcome failure.');
      return { outcome: ending.outcome === 'ok' ? 'success' : ending.outcome };
    case 'failed': {
      const { key, code, message } = ending.error;
      // A deeper child's message already names the run and step that matter.
      if (code === 'subflow_failed') return { outcome: 'failure', error: failure(message) };
      return failed(`failed${key === null ? '' : ` at ${key}`} (${code}): ${message}`);
    }
    case 'halted':
      return failed(`halted (${ending.reason}).`);
    case 'refused':
      return failed(`was refused: ${ending.error.message}`);
    case 'cancelled':
      return failed('was cancelled.');
  }
}

function failure(message: string): StepError {
  return { code: 'subflow_failed', message };
}
