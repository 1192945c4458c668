import type { NodeDocument, NodeType } from '#libs/flow';
import type { Handler, HandlerOutcomes, HandlerParams, Handlers } from '#libs/handlers';

/** A node takes the fields that it has in a flow file, less those that the builder fills in. */
export type Fields<T extends NodeType, Filled extends string = never> = Omit<
  NodeDocument<T>,
  'type' | 'id' | Filled
> & {
  /** Expressions read the node by this name. By default the name is made from the handler's name or the kind of node. */
  id?: string;
};

export type Expression = NonNullable<NodeDocument<'loop'>['condition']>;

type Template = `${string}{${'{' | '%'}${string}`;

/** Any part of the value may be a template instead. */
type Templated<T> = Template | (T extends object ? { readonly [Key in keyof T]: Templated<T[Key]> } : T);

type WithBuiltIns<H> = H &
  Record<Exclude<'echo' | 'log' | 'merge' | 'emit' | 'http', keyof H>, (params: unknown) => unknown>;
type HandlerName<H> = keyof WithBuiltIns<H> & string;

/** A handler is given by its name or as itself. */
export type HandlerRef<H extends Handlers> = HandlerName<H> | Handler;

type Resolved<H, Ref> = Ref extends HandlerName<H> ? WithBuiltIns<H>[Ref] : Ref;
type Declared<H, Ref> = HandlerParams<Resolved<H, Ref>>;

export type ParamsOf<H, Ref> =
  unknown extends Declared<H, Ref>
    ? Record<string, unknown>
    : { [Key in keyof Declared<H, Ref>]: Templated<Declared<H, Ref>[Key]> };

export type OutcomeOf<H, Ref> = 'success' | 'failure' | HandlerOutcomes<Resolved<H, Ref>>;

/** `params` may be left out only if every parameter may. */
type WithParams<Params> = Partial<Params> extends Params ? { params?: Params } : { params: Params };

/** A compensation or a notice calls a handler by its name. */
export type Call<H> = {
  [Name in HandlerName<H>]: Omit<NonNullable<NodeDocument<'step'>['compensate']>, 'handler' | 'params'> & {
    handler: Name;
  } & WithParams<ParamsOf<H, Name>>;
}[HandlerName<H>];

export type StepFields<H, Params> = Fields<'step', 'handler' | 'params' | 'compensate'> &
  WithParams<Params> & { compensate?: Call<H> };

/** The arguments after the handler are optional unless the handler needs parameters. */
export type StepArguments<Given> = Partial<Given> extends Given ? [fields?: Given] : [fields: Given];

/** Refers to a node that has been added. */
export interface NodeRef<Outcome extends string = string, Param extends string = string> {
  readonly id: string;
  /** This field is never set. It carries the types to `connect` and `pass`. */
  readonly types?: { outcome: Outcome; param: Param };
}
