import { isJsonObject, type Json } from '#libs/json';

/**
 * A shape is what validation knows of a value. The value has one of the forms, unless the shape is a guess. Only a shape
 * that is no guess can make a read an error.
 */
export interface Shape {
  readonly forms: readonly Form[];
  readonly isGuess: boolean;
}

export interface MappingForm {
  readonly kind: 'mapping';
  readonly names: () => readonly string[];
  readonly field: (name: string) => Shape | undefined;
  /** An open mapping may have other fields, of this shape. */
  readonly rest?: () => Shape;
  /** Gives the sentence for a field that the mapping lacks, if the usual one would not do. */
  readonly lacks?: (name: string) => string;
  /** This advice is given when no name is near. By default the names are listed. */
  readonly advice?: (name: string) => string | undefined;
}

export type Form =
  | MappingForm
  | { readonly kind: 'list'; readonly item: () => Shape }
  | { readonly kind: 'plain'; readonly words: string };

/** Past so many forms a value counts as unknown, which keeps the cost of a read constant. */
const FORMS_MAX = 16;
/** Shapes are worked out from other shapes, and a long chain of them must not overflow the stack. */
const DEPTH_MAX = 12;

export const UNKNOWN: Shape = { forms: [], isGuess: true };
export const TEXT = plain('text');
export const NUMBER = plain('a number');
export const BOOLEAN = plain('true or false');
export const NULL = plain('null');

function plain(words: string): Shape {
  return only({ kind: 'plain', words });
}

export function only(form: Form): Shape {
  return { forms: [form], isGuess: false };
}

export function guess({ forms }: Shape): Shape {
  return { forms, isGuess: true };
}

export function listOf(item: () => Shape): Shape {
  return only({ kind: 'list', item });
}

type Fields = Iterable<readonly [name: string, shape: Shape | (() => Shape)]>;

export function mappingOf(fields: Fields, more?: Pick<MappingForm, 'rest' | 'lacks' | 'advice'>): Shape {
  const known = new Map(fields);
  const names = [...known.keys()];
  const field = (name: string): Shape | undefined => {
    const shape = known.get(name);
    return typeof shape === 'function' ? shape() : shape;
  };
  return only({ kind: 'mapping', names: () => names, field, ...more });
}

export function recordOf(fields: Record<string, Shape | (() => Shape)>, more?: Parameters<typeof mappingOf>[1]): Shape {
  return mappingOf(Object.entries(fields), more);
}

export function union(shapes: readonly Shape[]): Shape {
  if (shapes.length === 1) return shapes[0]!;
  const forms = new Set(shapes.flatMap((shape) => shape.forms));
  return forms.size > FORMS_MAX ? UNKNOWN : { forms: [...forms], isGuess: shapes.some(({ isGuess }) => isGuess) };
}

let depth = 0;

/** Works a shape out once, when it is first needed. A shape that depends on itself is unknown there. */
export function deferred(make: () => Shape): () => Shape {
  let shape: Shape | undefined;
  return () => {
    if (shape !== undefined || depth === DEPTH_MAX) return shape ?? UNKNOWN;
    shape = UNKNOWN;
    depth++;
    try {
      return (shape = make());
    } finally {
      depth--;
    }
  };
}

/** Gives the shape of an item, whether it is reached by an index or by a loop. */
export function itemOf({ forms, isGuess }: Shape): Shape {
  const item = union(
    forms.map((form) => (form.kind === 'list' ? form.item() : form === NULL.forms[0] ? NULL : UNKNOWN)),
  );
  return isGuess ? guess(item) : item;
}

export interface Lookup {
  shape: Shape;
  /** No form names the field. That is `certain` if the value cannot have it, and `possible` if it may all the same. */
  lack?: 'certain' | 'possible';
}

export function fieldOf({ forms, isGuess }: Shape, name: string): Lookup {
  const mappings = forms.filter((form) => form.kind === 'mapping');
  const named = mappings.map((form) => form.field(name));
  const found = mappings.flatMap((form, index) => named[index] ?? form.rest?.() ?? []);
  const shape = isGuess || found.length === 0 ? guess(union(found)) : union(found);
  if (forms.length === 0 || named.some(Boolean)) return { shape };
  return { shape, lack: isGuess || found.length > 0 ? 'possible' : 'certain' };
}

/** Gives the one shape that all of these values have. */
export function shapeOfValues(values: readonly Json[]): Shape {
  const shapes = new Set<Shape>();
  const lists = values.filter((value) => Array.isArray(value));
  const mappings = values.filter((value) => isJsonObject(value));
  for (const value of values) {
    if (value === null) shapes.add(NULL);
    else if (typeof value === 'string') shapes.add(TEXT);
    else if (typeof value === 'boolean') shapes.add(BOOLEAN);
    else if (!Array.isArray(value) && !isJsonObject(value)) shapes.add(NUMBER);
  }
  if (lists.length > 0) shapes.add(listOf(deferred(() => shapeOfValues(lists.flat()))));
  if (mappings.length > 0) {
    const columns = new Map<string, Json[]>();
    for (const [name, value] of mappings.flatMap((mapping) => Object.entries(mapping))) {
      if (columns.get(name)?.push(value) === undefined) columns.set(name, [value]);
    }
    shapes.add(mappingOf([...columns].map(([name, column]) => [name, deferred(() => shapeOfValues(column))])));
  }
  return union([...shapes]);
}
