import { Flag, OPTIONAL, Text, Whole } from '../bus/fields.js';
import { PageDto } from '../bus/page.dto.js';

const SOURCE_MAX = 8 * 1024 * 1024;

export const FlowName = (): PropertyDecorator =>
  Text("The flow's name.", { max: 200, pattern: [/^(?!\.+$)[^\p{C}/]+$/u, 'text without / or control characters'] });
export const Version = (): PropertyDecorator => Whole('Of the flow. Default: the latest.', { ...OPTIONAL, min: 1 });
export const Expression = (optional: boolean): PropertyDecorator =>
  Text('A bare Jinja expression.', { optional, min: 0, max: 100_000 });
const Source = (): PropertyDecorator => Text('The flow, as YAML or JSON.', { min: 0, max: SOURCE_MAX });

export class FlowDto {
  @FlowName() name!: string;
}

export class FlowVersionDto extends FlowDto {
  @Version() version?: number;
}

export class FlowPageDto extends PageDto {
  @FlowName() name!: string;
}

export class ListFlowsDto extends PageDto {
  @Flag('List the archived flows instead.') archived?: boolean;
}

export class SourceDto {
  @Source() source!: string;
}

export class CommitFlowDto extends FlowDto {
  @Source() source!: string;

  @Text('Commit only if this version is still the latest.', {
    ...OPTIONAL,
    pattern: [/^(\d{1,15}|"\d{1,15}")$/, 'a version, such as "3"'],
  })
  if_match?: string;

  @Text('With *, commit only if the flow is new.', { ...OPTIONAL, pattern: [/^\*$/, '*'] })
  if_none_match?: string;
}

export class DiffDto extends FlowDto {
  @Whole('The older version.', { min: 1 }) from!: number;
  @Version() to?: number;
}

export class ScopeDto extends FlowVersionDto {
  @Text("The node's id.") node!: string;
}

export class ExpressionDto {
  @Expression(false) expression!: string;
  @Text('Evaluate it against this run, which needs the admin role.', OPTIONAL) run_id?: string;
  @Text('At this execution of the run.', OPTIONAL) key?: string;
  @Flag('With `key`: as that execution saw things, rather than as it left them.') at_start?: boolean;
  @Whole('After this event of the run.', { ...OPTIONAL, min: 1 }) revision?: number;
}
