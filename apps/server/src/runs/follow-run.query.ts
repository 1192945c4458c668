import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { LiveEvent } from '#libs/client';
import { progressOf, statusOf, type LoopProgress, type RunState, type RunView } from '#libs/engine';
import type { Runtime, StepProgress } from '#libs/runtime';
import type { Feed } from '../bus/message.js';
import { Handles, query } from '../bus/operation.js';
import { Directory } from '../core/directory.js';
import { Infrastructure } from '../core/infrastructure.js';
import { Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { ProgressBoard, type ProgressReader } from '../core/progress-board.js';
import { Quotas } from '../core/quotas.js';
import { Tenants } from '../core/tenants.js';
import { bigCount, fieldsOf, int, json, message, string } from '../schema/replies.js';
import { flag, request } from '../schema/requests.js';
import { wire } from '../schema/wire.js';
import { mask } from '#libs/handlers';
import { NO_RECENT, PeerProgress } from './peer-progress.js';
import * as schemas from './runs.schemas.js';
import { listedEvent, shownState } from './shown.js';

interface Standing {
  progress: Extract<LiveEvent, { event: 'progress' }>['data'];
  ended: RunView | undefined;
  owner: string | null;
}

const PROGRESS_MS = 100;
const KEY_CHECK_MS = 500;
const LOOPS_SHOWN = 20;

const Loop = message('LoopProgress', {
  ...fieldsOf<LoopProgress>()({
    key: string,
    node: string,
    started: int,
    done: int,
    failed: int,
    total: bigCount.nullable(),
  }),
  text: string,
});

const Reported = message(
  'StepProgress',
  fieldsOf<StepProgress>()({ run_id: string, key: string, attempt: int, index: int, data: json, revision: int }),
);

/** The context needs a `signal`, so that a feed that is not read to its end gives back its place in the quota. */
export class FollowRun extends query({
  summary: 'Follow a run to its end',
  role: 'read',
  route: 'GET /v1/runs/:id/live',
  request: request({
    id: schemas.runId,
    after: schemas.after,
    events: flag('With false, gives only the progress of the run and its steps, and the end.'),
  }),
  stream: wire(
    z.object({
      revision: int.describe('Give this as `after` to carry on from here.'),
      event: schemas.Event.optional(),
      progress: message('Progress', { status: schemas.runStatus, loops: Loop.array() })
        .describe('Progress comes at most ten times a second.')
        .optional(),
      step_progress: Reported.describe('A step has called `ctx.progress`.').optional(),
      end: schemas.Run.describe('The ended run is the last message.').optional(),
    }),
    { proto: 'LiveEvent', oneof: 'kind' },
  ),
  http: { headers: { after: 'Last-Event-ID' } },
}) {}

@Handles(FollowRun)
export class FollowRunHandler {
  constructor(
    private readonly tenants: Tenants,
    private readonly directory: Directory,
    private readonly quotas: Quotas,
    private readonly lifecycle: Lifecycle,
    private readonly board: ProgressBoard,
    private readonly infrastructure: Infrastructure,
    private readonly log: Log,
  ) {}

  async execute({ caller, input, context }: FollowRun): Promise<Feed<LiveEvent>> {
    const { runtime } = this.tenants.of(caller.organisation);
    const first = await runtime.watchRun(input.id, { read: standingOf });
    this.quotas.feeds.take(caller.organisation);

    const over = new AbortController();
    const end = (): void => over.abort();
    const timer = setInterval(() => this.directory.isRevoked(caller) && end(), KEY_CHECK_MS);
    over.signal.addEventListener('abort', () => {
      clearInterval(timer);
      this.quotas.feeds.give(caller.organisation);
    });
    for (const signal of [context.signal, this.lifecycle.stopping]) {
      signal?.addEventListener('abort', end, { signal: over.signal });
      if (signal?.aborted) end();
    }
    // A reader that is carrying on would get the recent reports twice.
    const since = input.after ? NO_RECENT : 0;
    const reports = this.board.read(caller.organisation, input.id, since, over.signal);
    const { peers } = this.infrastructure;
    const peer = new PeerProgress(peers, [caller.organisation, input.id], reports, over.signal, this.log);
    await peer.follow(first.owner, since);
    return { events: feed(runtime, input, first, reports, peer, over), over: over.signal };
  }
}

async function* feed(
  runtime: Runtime,
  { id, after = 0, events = true }: FollowRun['input'],
  standing: Standing,
  reports: ProgressReader,
  peer: PeerProgress,
  over: AbortController,
): Feed<LiveEvent>['events'] {
  const { signal } = over;
  const cache = {};
  try {
    while (!signal.aborted) {
      const { progress, ended } = standing;
      const { revision } = progress;
      for await (const event of events && after < revision ? runtime.reader.events(id, after) : []) {
        if (signal.aborted) return;
        for (const report of reports.upTo(event.revision - 1)) yield reported(report, event.revision - 1);
        yield { event: 'event', id: event.revision, data: listedEvent(event, id) };
        if (event.revision === revision) break;
      }
      after = Math.max(after, revision);
      for (const report of reports.upTo(revision)) yield reported(report, after);
      yield { event: 'progress', id: after, data: progress };
      if (ended) return yield { event: 'end', id: after, data: ended };

      const until = (state: RunState): boolean => state.revision > revision;
      const next = sleep(PROGRESS_MS).then(() => runtime.watchRun(id, { until, read: standingOf, signal, cache }));
      for await (const report of reports.during(next, revision)) yield reported(report, after);
      standing = await next;
      // The watch has ended for another reason, such as the server's stop.
      if (standing.progress.revision <= revision) return;
      await peer.follow(standing.owner, revision);
    }
  } finally {
    over.abort();
  }
}

function reported(report: StepProgress, id: number): LiveEvent & { id: number } {
  return { event: 'step_progress', id, data: { ...report, data: mask(report.data) } };
}

function standingOf(state: RunState): Standing {
  const loops = progressOf(state, LOOPS_SHOWN).map((loop) => ({
    ...loop,
    text: `iteration ${loop.started}${loop.total === null ? '' : ` of ${loop.total}`}`,
  }));
  const progress = { revision: state.revision, status: statusOf(state), loops };
  return { progress, ended: state.ending && shownState(state), owner: state.owner };
}
