import { getKey, quote, setKey, type JsonObject } from '#libs/json';
import type { Report, Spot } from './diagnostic.js';
import type { HandlerDeclaration } from './plan.js';

export interface HandlerOptions {
  handlers?: ReadonlyMap<string, HandlerDeclaration>;
  /** An unknown handler is an error by default. */
  unknownHandlers?: 'error' | 'warning';
}

/** Collects the handlers that one flow names. */
export class UsedHandlers {
  readonly declarations: Record<string, HandlerDeclaration> = {};

  constructor(
    private readonly options: HandlerOptions,
    private readonly report: Report,
  ) {}

  /** Pins the handler's declaration, or reports that there is none. */
  use(name: string, spot: Spot): HandlerDeclaration | undefined {
    const { handlers, unknownHandlers = 'error' } = this.options;
    const declaration = handlers?.get(name);
    if (declaration === undefined) {
      const fix = this.report.suggest(name, handlers?.keys() ?? [], 'Load the module that exports it.');
      this.report.add(unknownHandlers, 'unknown_handler', spot, `There is no handler ${quote(name)}. ${fix}`);
    } else if (this.get(name) === undefined) {
      setKey(this.declarations, name, pinned(declaration));
    }
    return this.get(name);
  }

  get(name: string | undefined): HandlerDeclaration | undefined {
    return name === undefined ? undefined : getKey(this.declarations, name);
  }

  pricePerCall(name: string | undefined): number {
    return this.get(name)?.price?.per_call ?? 0;
  }

  /** Works like `use`, for a call whose required parameters must all be written in the flow. */
  useWithAll(name: string, params: JsonObject | undefined, spot: Spot): void {
    const declaration = this.use(name, spot);
    for (const param of params === undefined ? [] : emptyParams(declaration, params)) {
      this.report.error('schema', spot, `The handler ${quote(name)} needs ${quote(param)}. Add it to "params".`);
    }
  }
}

export function isEmptyParam(value: unknown): boolean {
  return value === undefined || value === null || value === '';
}

export function emptyParams(declaration: HandlerDeclaration | undefined, params: JsonObject): string[] {
  return declaration?.required.filter((name) => isEmptyParam(getKey(params, name))) ?? [];
}

/** Copies only the declared fields, in a fixed order, because the caller's object may be a whole handler. */
function pinned({ outcomes, required, input, output, price }: HandlerDeclaration): HandlerDeclaration {
  const prices = price && { per_call: price.per_call, per_character: price.per_character };
  return JSON.parse(JSON.stringify({ outcomes, required, input, output, price: prices })) as HandlerDeclaration;
}
