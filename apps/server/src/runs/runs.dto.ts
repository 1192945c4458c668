import { IsISO8601, isInt, ValidateBy } from 'class-validator';
import type { IterationStatus, RunStatus, StepView } from '#libs/engine';
import { BigInteger, type Json } from '#libs/json';
import { Amount, Choice, field, Flag, OPTIONAL, Text, TEXT_MAX, Texts, Value, Whole } from '../bus/fields.js';
import { PageDto } from '../bus/page.dto.js';
import { Expression, FlowName, Version } from '../flows/flows.dto.js';
import { ITERATION_STATUSES, RUN_STATUSES, STEP_STATUSES } from '../http/shapes.js';
import { WAIT_SECONDS_MAX } from './waiting.js';

const ID_MAX = 10_000;

const RunId = (): PropertyDecorator => Text("The run's id.", { max: ID_MAX });
const NewId = (): PropertyDecorator => Text('Names the new run. If it exists, that run is given.', OPTIONAL);
const Key = (): PropertyDecorator => Text("An execution's key, such as `apply#2`.", { max: ID_MAX });
const Breakpoints = (): PropertyDecorator => Texts('The nodes to pause before.');
const At = (): PropertyDecorator => Whole('As it was after this many events.', { ...OPTIONAL, min: 1 });
const After = (): PropertyDecorator => Whole('Only what follows this revision.', OPTIONAL);
const Wait = (): PropertyDecorator =>
  Amount(`Seconds to wait for the run to end. More than ${WAIT_SECONDS_MAX} counts as that.`, OPTIONAL);
const Time = (description: string): PropertyDecorator =>
  field(description, { type: 'string', format: 'date-time' }, OPTIONAL, IsISO8601({ strict: true }));

function Satisfies(words: string, validate: (value: unknown) => boolean): PropertyDecorator {
  return ValidateBy({ name: words, validator: { validate, defaultMessage: () => `$property must be ${words}` } });
}

export class RunDto {
  @RunId() id!: string;
}

export class RunPageDto extends PageDto {
  @RunId() id!: string;
}

export class StartRunDto {
  @FlowName() name!: string;
  @Value("The run's inputs.", OPTIONAL) inputs?: unknown;
  @Version() version?: number;
  @Breakpoints() breakpoints?: string[];
  @NewId() id?: string;
  @Text('Calls to one flow with the same key get the same run.', OPTIONAL) idempotency_key?: string;
  @Wait() wait?: number;
}

export class RetryRunDto {
  @RunId() run!: string;

  @field(
    'Of the flow, or "latest". Default: the one that the newest run in its chain of retries had.',
    { oneOf: [{ type: 'integer' }, { enum: ['latest'] }] },
    OPTIONAL,
    Satisfies('a version or "latest"', (value) => value === 'latest' || isInt(value)),
  )
  version?: number | 'latest';

  @Text('Reuse nothing from this execution on.', OPTIONAL) from?: string;
  @Texts('Events and approvals to reuse although a step after them was undone.') keep?: string[];
  @Breakpoints() breakpoints?: string[];
  @NewId() id?: string;
  @Wait() wait?: number;
}

export class GetRunDto extends RunDto {
  @Wait() wait?: number;
  @At() at?: number;
}

export class MomentDto extends RunDto {
  @At() at?: number;
}

export class ReplayDto extends RunDto {
  @At() to?: number;
}

export class ListRunsDto extends PageDto {
  @Text('Only runs of this flow.', OPTIONAL) flow?: string;
  @Choice('Only runs in this state.', RUN_STATUSES, OPTIONAL) status?: RunStatus;
  @Text('Only the children of this run.', OPTIONAL) parent?: string;
  @Flag('Include the runs of subflows.') children?: boolean;
  @Time('Started at or after.') since?: string;
  @Time('Started before.') until?: string;
}

export class ListStepsDto extends RunPageDto {
  @Text('Only executions of this node.', OPTIONAL) node?: string;
  @Choice('Only those in this state.', STEP_STATUSES, OPTIONAL) status?: StepView['status'];
  @Text('Only those directly in the activation with this key.', OPTIONAL) within?: string;
  @Whole('With `within`: in this iteration of it.', OPTIONAL) index?: number;
  @After() after?: number;
}

export class StepDto extends RunDto {
  @Key() key!: string;
}

export class ListIterationsDto extends RunPageDto {
  @Key() key!: string;
  @Choice('Only those in this state.', ITERATION_STATUSES, OPTIONAL) status?: IterationStatus;
}

export class ListEventsDto extends RunPageDto {
  @After() after?: number;
}

export class FollowRunDto extends RunDto {
  @After() after?: number;
  @Flag('With false, only progress and the end.') events?: boolean;
}

export class SearchDto extends RunDto {
  @Whole('The revision to search from.', OPTIONAL) from?: number;
  @Flag('Search towards the start.') backwards?: boolean;
  @Flag('Find a failure.') failure?: boolean;
  @Text('Find the start of an execution of this node.', OPTIONAL) node?: string;
  @Expression(true) expression?: string;
  @Text('Find an iteration of the activation with this key.', OPTIONAL) within?: string;
  @Whole('Which iteration.', OPTIONAL) index?: number;
}

export class AnswerDto extends StepDto {
  @Choice('The answer.', ['approved', 'rejected']) decision!: 'approved' | 'rejected';
  @Value('Data that goes with it.', OPTIONAL) payload?: Json;
}

const TextOrNumber = (description: string, options = {}, ...checks: PropertyDecorator[]): PropertyDecorator =>
  field(
    description,
    { oneOf: [{ type: 'string' }, { type: 'number' }] },
    options,
    Satisfies(
      'text or a number',
      (value) => typeof value === 'string' || typeof value === 'number' || value instanceof BigInteger,
    ),
    ...checks,
  );

const FitsId = Satisfies(
  `1 to ${TEXT_MAX} characters long`,
  (value) => value !== '' && String(value).length <= TEXT_MAX,
);

export class EmitDto {
  @Text("The event's name.") event!: string;
  @TextOrNumber('Which waiter it is for.') correlation!: string | number;
  @Value("The event's data.", OPTIONAL) data?: Json;
  @TextOrNumber('A repeat of this id, name and correlation is ignored.', OPTIONAL, FitsId) id?: string | number;
}
