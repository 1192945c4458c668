import { NAME, type Kind, type Outline } from '#libs/flow';
import type { Json, JsonObject } from '#libs/json';
import { freeName } from '../text/node-edits.js';

/** Gives each kind its name, and the fields that a new entry starts with. An empty value is reported as a problem. */
export const NEW_ENTRIES: Record<Kind, { name: string; fields: JsonObject }> = {
  step: { name: 'Step', fields: { step: '' } },
  set: { name: 'Set variables', fields: { set: { value_1: '' } } },
  if: { name: 'If', fields: { if: '', then: [] } },
  branch: { name: 'Branch', fields: { branch: [{ id: 'case_1', when: '', then: [] }] } },
  for_each: { name: 'For each', fields: { for_each: '', do: [] } },
  repeat: { name: 'Repeat', fields: { repeat: 3, do: [] } },
  while: { name: 'While', fields: { while: '', do: [] } },
  until: { name: 'Until', fields: { until: '', do: [] } },
  break_if: { name: 'Break', fields: { break_if: '' } },
  fork: { name: 'Fork', fields: { fork: [[], []] } },
  wait: { name: 'Wait', fields: { wait: 60 } },
  wait_until: { name: 'Wait until', fields: { wait_until: '' } },
  approval: { name: 'Approval', fields: { approval: '' } },
  wait_event: { name: 'Event', fields: { wait_event: '' } },
  subflow: { name: 'Subflow', fields: { subflow: '' } },
  end: { name: 'End', fields: { end: 'ok' } },
  fail: { name: 'Fail', fields: { fail: '' } },
};

/** Makes an entry with an id of its own, since a default id changes when other entries come and go. */
export function newEntry({ scope }: Outline, kind: Kind, value?: Json): JsonObject & { id: string } {
  const stem = typeof value === 'string' ? value.replace(/\W/g, '_') : kind;
  const id = freeName(NAME.test(stem) ? stem : kind, (name) => scope.nodes.some((node) => node.id === name));
  return { id, ...NEW_ENTRIES[kind].fields, ...(value !== undefined && { [kind]: value }) };
}
