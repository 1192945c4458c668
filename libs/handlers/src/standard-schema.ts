import { CHECKED_BY, type Misfit } from '#libs/flow';
import type { JsonObject } from '#libs/json';

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type Validation<Output = unknown> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

type Converter = (options: { target: string; libraryOptions?: Record<string, unknown> }) => Record<string, unknown>;

/** Eddy uses this part of the Standard Schema interface, which zod, Valibot and ArkType implement. */
export interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    readonly vendor: string;
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly jsonSchema?: { readonly input: Converter; readonly output: Converter };
  };
}

interface ZodPart {
  zodSchema: { _zod: { def: { type: string; in?: ZodPart['zodSchema'] } } };
  jsonSchema: JsonObject;
}

const ZOD_OPTIONS = {
  unrepresentable: 'any',
  /** Zod describes a preprocessed value as it is afterwards, though anything may be given. */
  override({ zodSchema, jsonSchema }: ZodPart): void {
    if (zodSchema._zod.def.in?._zod.def.type !== 'transform') return;
    for (const key of ['properties', 'required', 'additionalProperties']) delete jsonSchema[key];
  },
};

export function isStandardSchema(value: unknown): value is StandardSchema {
  return typeof (value as Partial<StandardSchema> | undefined)?.['~standard']?.validate === 'function';
}

/** Describes what a schema takes or gives. If its library cannot, the description allows anything. */
export function jsonSchemaOf(schema: StandardSchema, side: 'input' | 'output'): JsonObject {
  const { vendor, jsonSchema } = schema['~standard'];
  const options = { target: 'draft-2020-12', ...(vendor === 'zod' && { libraryOptions: ZOD_OPTIONS }) };
  try {
    return JSON.parse(JSON.stringify({ ...jsonSchema?.[side](options), [CHECKED_BY]: vendor })) as JsonObject;
  } catch {
    return { [CHECKED_BY]: vendor };
  }
}

export function misfitOf({ path = [], message }: Issue): Misfit {
  const keys = path.map((part) => (typeof part === 'object' ? part.key : part));
  return { path: keys.map((key) => (typeof key === 'number' ? key : String(key))), message: `is refused (${message})` };
}
