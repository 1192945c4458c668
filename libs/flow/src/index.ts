export { compileFlow, type Compilation, type CompileOptions, type FoundFlow } from './compile-flow.js';
export { DIAGNOSTIC_CODES, formatDiagnostic, type Diagnostic, type Locate, type Place } from './diagnostic.js';
export { checkInputs, inputsSchema, parameterInputName, type CheckedInputs } from './inputs.js';
export { breaksOf, type Break } from './handler-changes.js';
export { lintExpression, lintValue, type ExpressionDiagnostic } from './lint.js';
export { Schedule } from './schedule.js';
export { schedulesOf, ticksAfter, upcomingTicks, type UpcomingTicks } from './schedules.js';
export { iterationNamesAt, ROOTS, variablesInScope, type Variable } from './scope.js';
export { toMermaid } from './mermaid.js';
export { flowJsonSchema } from './file-schema.js';
export { toGraph } from './nested/convert.js';
export type { EntryDocument, NestedDocument } from './nested/document.js';
export { Drawing, stemOfHandler } from './nested/drawing.js';
export { entryFormSchema } from './nested/entry-form.js';
export { isNested } from './nested/expand.js';
export { keysOf, KINDS, type Kind } from './nested/kinds.js';
export { addedNodesOf, SKIPPED, type AddedNodes } from './nested/shown-hops.js';
export { Sequence, type Draw, type FormFields, type FormPlace } from './nested/sequence.js';
export { BODY_OUTCOMES, hopsOf, type Hop } from './graph/read-edges.js';
export { outlineFlow, outlinePlan, type Outline, type OutlineEdge, type OutlineNode } from './outline.js';
export { describeMisfit, MISFITS_MAX, type Misfit } from './json-schema/misfit.js';
export { CHECKED_BY, isSelfChecked } from './json-schema/self-checked.js';
export { misfitsOf, payloadProblems, schemaProblem } from './json-schema/validator.js';
export { cutLabel, LABEL_NAME, LABEL_NAME_RULE, LABEL_VALUE_MAX, LABELS_MAX } from './labels.js';
export * from './plan.js';
export {
  BUDGET_MAX,
  formSchema,
  type EdgeDocument,
  type FlowDocument,
  type NodeDocument,
  type PipelineDocument,
} from './schema/documents.js';
export { isFatalOutcome, NODE_TYPE_NAMES, NODE_TYPES, outcomesOf, type NodeType } from './schema/node-types.js';
export { parseData, type ParsedData } from './text/parse-data.js';
export { forYaml, writeYaml } from './text/write-yaml.js';
export { NAME, YEAR_SECONDS, type Role } from './schema/fields.js';
