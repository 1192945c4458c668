import { isOperation, type Operation } from './bus/operation.js';
import * as checkExpression from './flows/check-expression.query.js';
import * as checkHandlers from './flows/check-handlers.query.js';
import * as flowCommands from './flows/flows.commands.js';
import * as flowQueries from './flows/flows.queries.js';
import * as followJobs from './jobs/follow.operations.js';
import * as startJobs from './jobs/start.commands.js';
import * as limits from './operations/limits.query.js';
import * as metrics from './operations/metrics.query.js';
import * as audit from './organisations/audit.query.js';
import * as keys from './organisations/keys.js';
import * as organisations from './organisations/organisations.js';
import * as values from './organisations/values.js';
import * as deleteCommands from './runs/delete.commands.js';
import * as download from './runs/download.query.js';
import * as followRun from './runs/follow-run.query.js';
import * as inspectQueries from './runs/inspect.queries.js';
import * as overviews from './runs/overview.queries.js';
import * as runQueries from './runs/runs.queries.js';
import * as startCommands from './runs/start.commands.js';
import * as stats from './runs/stats.query.js';
import * as steerCommands from './runs/steer.commands.js';
import * as testField from './runs/test-field.query.js';
import * as backfill from './triggers/backfill.command.js';
import * as schedules from './triggers/schedules.query.js';
import * as workers from './workers/workers.query.js';

/** Every operation that these files export, under its heading in OpenAPI and the `.proto`. */
export const SECTIONS: Record<string, Operation[]> = {
  Flows: operationsIn(flowCommands, flowQueries, checkExpression, checkHandlers, backfill, schedules),
  Runs: operationsIn(startCommands, runQueries, followRun, steerCommands, deleteCommands),
  Inspection: operationsIn(inspectQueries, overviews, testField, download, stats),
  Jobs: operationsIn(startJobs, followJobs),
  Organisations: operationsIn(keys, values, organisations, audit),
  Operations: operationsIn(limits, workers, metrics),
};

export const OPERATIONS: Operation[] = Object.values(SECTIONS).flat();

/** Compilers list a file's exports in different orders, so the operations are sorted by name. */
function operationsIn(...files: object[]): Operation[] {
  const operations = files.flatMap((file) => Object.values(file).filter(isOperation));
  return operations.sort((a, b) => (a.name < b.name ? -1 : 1));
}
