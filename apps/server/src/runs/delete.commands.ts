import { Injectable } from '@nestjs/common';
import type { Pruned } from '#libs/runtime';
import { command, Handles } from '../bus/operation.js';
import { flowName } from '../flows/flows.schemas.js';
import { int, reply } from '../schema/replies.js';
import { amount, flag, request } from '../schema/requests.js';
import { Pruning } from './pruning.js';
import { runId } from './runs.schemas.js';

const PrunedReply = reply('Pruned', {
  runs: int,
  children: int.describe('The runs of their subflows, which went with them.'),
  kept: int.describe('The runs that are old enough, but that `run.previous` or a retry needs.'),
  values: int.describe('The large values that nothing referred to any more.'),
});

@Injectable()
class PruningHandler {
  constructor(protected readonly pruning: Pruning) {}
}

export class DeleteRun extends command({
  summary: 'Erase an ended run, with its children and its chain of retries',
  role: 'admin',
  route: 'DELETE /v1/runs/:id',
  audit: { action: 'delete', subject: 'id' },
  request: request({ id: runId, force: flag('Erases the run even if `run.previous` reads it.') }),
  reply: PrunedReply,
}) {}

@Handles(DeleteRun)
export class DeleteRunHandler extends PruningHandler {
  execute({ caller: { organisation }, input: { id, force } }: DeleteRun): Promise<Pruned> {
    return this.pruning.prune({ before: 0, runs: { organisation, ids: [id], force } });
  }
}

export class PruneRuns extends command({
  summary: "Delete the organisation's old runs that have ended",
  role: 'admin',
  route: 'POST /v1/prune',
  audit: { action: 'prune', subject: 'flow', result: 'runs' },
  request: request({
    older_than_seconds: amount('How long ago a run must have ended.'),
    flow: flowName.optional(),
    dry_run: flag('Only counts the runs.'),
  }),
  reply: PrunedReply,
}) {}

@Handles(PruneRuns)
export class PruneRunsHandler extends PruningHandler {
  execute({ caller, input: { older_than_seconds, flow, dry_run } }: PruneRuns): Promise<Pruned> {
    const before = Date.now() - older_than_seconds * 1000;
    const beforeOf = (organisation: string): number => (organisation === caller.organisation ? before : 0);
    return this.pruning.prune({ before, beforeOf, flow, dryRun: dry_run });
  }
}
