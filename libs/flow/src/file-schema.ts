import * as z from 'zod/mini';
import { nestedSchema } from './nested/document.js';
import { AS_WRITTEN, graphSchema, pipelineSchema } from './schema/documents.js';

/** Gives the JSON Schema (draft 7) of a file that holds a nested flow, a graph or a pipeline. */
export function flowJsonSchema(): Record<string, unknown> {
  const forms = z.union([nestedSchema(), graphSchema(), pipelineSchema()]);
  return { title: 'Eddy flow', ...z.toJSONSchema(forms, AS_WRITTEN) };
}
