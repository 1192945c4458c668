import type { RunFilter } from '#libs/history';
import { instant, instantOf } from '../schema/instants.js';
import { flag, text, texts, whole } from '../schema/requests.js';
import * as schemas from './runs.schemas.js';

/** The fields that choose runs, for lists and bulk jobs. */
export const RUN_FILTERS = {
  flow: text('Gives only runs of this flow.').optional(),
  flow_version: whole('Gives only runs of this version of their flow.', 1).optional(),
  status: schemas.runStatus.describe('Gives only runs with this status.').optional(),
  since: instant.describe('Gives only runs that started at or after this time, in ISO 8601.').optional(),
  until: instant.describe('Gives only runs that started before this time, in ISO 8601.').optional(),
  label: texts('Gives only runs with all these labels, each as NAME=VALUE.'),
  error_code: text('Gives only runs that failed with this code.').optional(),
  error_node: text('Gives only runs that failed at this node.').optional(),
  open_node: text('Gives only runs that have an execution of this node that has not ended.').optional(),
  retried: flag('Gives only runs that have a retry, or only those that have none.'),
  failed_items: flag('Gives only runs in which an iteration of a loop failed, or only the others.'),
  uncompensated: flag('Gives only runs that left steps uncompensated, or only the others.'),
};

export function filterOf(fields: Omit<RunFilter, 'since' | 'until'> & { since?: string; until?: string }): RunFilter {
  return { ...fields, since: instantOf(fields.since), until: instantOf(fields.until) };
}
