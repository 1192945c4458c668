import type { EventOf, RunEvent, SecretsRead } from '../events.js';
import { Call, Subflow } from '../state/execution-kinds.js';
import type { RunState } from '../state/run-state.js';
import { secretMarkedIn } from './marks.js';
import { secretsNamedIn, secretsReadBy } from './names.js';
import { assumedRead, noteRead, useOf } from './uses.js';

/** Follows which secrets a run has read, and whether masked text has come in. The event is not yet applied. */
export function evolveSecrets(state: RunState, event: RunEvent): void {
  switch (event.type) {
    case 'attempt_started': {
      // Noted before the handler is called, so it is known even if the attempt never ends.
      const { params, late } = state.execution(event.key, Call);
      if (late) for (const name of secretsReadBy(params, late)) useOf(state, name, state.now).read = true;
      return;
    }
    case 'attempt_ended':
      if (event.masked) state.holdsMasked = true;
      return;
    case 'node_ran':
      if (event.reused) state.holdsMasked ||= secretMarkedIn(event.output) !== undefined;
      return;
    case 'run_admitted':
      state.holdsMasked ||= secretMarkedIn(event.previous) !== undefined;
      return;
    case 'subflow_started': {
      const node = state.program.node(event.key.replace(/#\d+$/, '')) as Subflow['node'];
      for (const name of secretsNamedIn(state.program.bundle, node.flow)) useOf(state, name, state.now).children += 1;
      return;
    }
    case 'child_ended':
      return childEnded(state, event);
    default:
      return;
  }
}

/** Whether a run, or a parent or child of it, could read a secret or has inherited one. */
export function mayKnowSecrets({ secrets, program: { bundle } }: RunState): boolean {
  return secrets !== undefined || secretsNamedIn(bundle, bundle.entry).length > 0;
}

/** Gives what a run hands to its parent, to a child or to a retry, or undefined if its flows name no secret. */
export function secretsReadOf(state: RunState): SecretsRead | undefined {
  if (!mayKnowSecrets(state)) return undefined;
  const uses = [...(state.secrets ?? [])];
  return Object.fromEntries(uses.flatMap(([name, { since, read }]) => (read ? [[name, since]] : [])));
}

function childEnded(state: RunState, { key, ending, secrets }: EventOf<'child_ended'>): void {
  const { flow } = state.execution(key, Subflow).node;
  state.holdsMasked ||= secretMarkedIn(ending as never) !== undefined;
  if (ending.status !== 'refused') noteRead(state, secrets ?? assumedRead(state.program, flow));
  for (const name of secretsNamedIn(state.program.bundle, flow)) {
    const known = state.secrets!.get(name)!;
    known.children -= 1;
    if (known.children === 0 && !known.read) state.secrets!.delete(name);
  }
}
