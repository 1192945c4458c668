import { Command, CommandHandler, Query, QueryHandler } from '@nestjs/cqrs';
import type { z } from 'zod';
import type { Role } from '#libs/client';
import { checked, request } from '../schema/requests.js';
import { demand, type Caller, type Permission } from './caller.js';
import type { Context, Feed, Message } from './message.js';

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

/** How an operation differs from a plain REST call, whose fields are in the path, or else in the query or JSON body. */
export interface HttpOptions<Input = never, Result = never> {
  /** Default: 200, or 204 for an operation without a reply. */
  status?: number;
  /** The fields that go in the query although the call has a body. */
  query?: string[];
  /** Query parameters that are not fields are data for the run, so they are not refused. */
  anyQuery?: boolean;
  /** The fields that go in headers, each with its header's name. */
  headers?: Record<string, string>;
  /** The field that is the whole body, as text. */
  text?: string;
  /** A body that is not a JSON object with this field is that field's text. */
  orText?: string;
  /** The content type of a reply that is text. */
  media?: string;
  /** The reply is a `Download`, and is sent as a file. */
  download?: true;
  /** Gives a status or headers that depend on the result. */
  head?: (result: Result, input: Input) => { status?: number; headers?: Record<string, string> };
  /** Describes each further status that `head` may give. */
  otherStatuses?: Record<number, string>;
}

/** All that REST, OpenAPI, gRPC, MCP and the typed client know of an operation. Its name is that of its class. */
export interface Declaration<Input = object, Result = unknown> extends Permission {
  summary: string;
  role: Role;
  route: `${Method} /${string}`;
  request?: z.ZodObject & z.ZodType<Input>;
  reply?: z.ZodType<Result>;
  /** The operation gives a `Feed` and no reply. This has `revision`, and an optional field for each kind of event. */
  stream?: z.ZodType;
  http?: HttpOptions<NoInfer<Input>, NoInfer<Result>>;
  /** Records each call in the audit trail, with these fields of the request and of the reply. */
  audit?: { action: string; subject?: string; result?: string };
  /** Offers the operation as an MCP tool, whose description is the summary and then the advice. */
  tool?: { name: string; advice?: string };
}

/** The class of a command or query. */
export interface Operation<Instance = Message & (Command<unknown> | Query<unknown>)> {
  readonly declaration: Declaration & { request: z.ZodObject };
  /** @throws Refusal `forbidden` or `usage`, so no message exists that its caller may not send. */
  new (caller: Caller, given?: unknown, context?: Context): Instance;
}

type EventOf<Events> = { [Name in keyof Events]: { event: Name; data: Events[Name] } }[Exclude<
  keyof Events,
  'revision'
>];

type Handler = new (...dependencies: never[]) => object;

const NO_FIELDS = request({});
const HANDLERS = new Map<unknown, Handler>();

/** The base class of an operation that changes something: `class CancelRun extends command({ … }) {}`. */
export function command<Input extends object, Result = void>(
  declaration: Declaration<Input, Result>,
): Operation<Command<Result> & Message<Input>> {
  return operation(Command, declaration) as never;
}

/** The base class of an operation that only reads. */
export function query<Input extends object, Events>(
  declaration: Declaration<Input> & { stream: z.ZodType<Events> },
): Operation<Query<Feed<EventOf<Required<Events>>>> & Message<Input>>;
export function query<Input extends object, Result>(
  declaration: Declaration<Input, Result>,
): Operation<Query<Result> & Message<Input>>;
export function query(declaration: Declaration): unknown {
  return operation(Query, declaration);
}

/** Marks the handler of an operation. The compiler checks that what `execute` gives fits the declared reply. */
export function Handles<Sent, Result>(
  type: Operation<Sent & (Command<Result> | Query<Result>)>,
): (handler: new (...dependencies: never[]) => { execute(message: Sent): Promise<NoInfer<Result>> }) => void {
  return (handler) => {
    HANDLERS.set(type, handler);
    (isQuery(type) ? QueryHandler(type) : CommandHandler(type))(handler);
  };
}

export function handlerOf(type: Operation): Handler {
  const handler = HANDLERS.get(type);
  if (!handler) throw new Error(`The operation ${type.name} has no class marked @Handles(${type.name}).`);
  return handler;
}

export function isOperation(exported: unknown): exported is Operation {
  return typeof exported === 'function' && 'declaration' in exported;
}

export function isQuery(type: Operation<unknown>): boolean {
  return type.prototype instanceof Query;
}

function operation<Input, Result>(Base: new () => object, given: Declaration<Input, Result>): unknown {
  const declaration = { ...given, request: given.request ?? NO_FIELDS };
  return class extends Base {
    static readonly declaration = declaration;
    readonly input: object;

    constructor(
      readonly caller: Caller,
      fields: unknown = {},
      readonly context: Context = {},
    ) {
      super();
      demand(caller, declaration);
      this.input = checked(declaration.request, fields);
    }
  };
}
