import type { JsonObject } from '#libs/json';
import type { Report } from '../diagnostic.js';
import { GraphUnit } from '../graph/graph-unit.js';
import type { HandlerOptions } from '../handlers.js';
import type { Compiled } from '../unit.js';
import { expand } from './expand.js';

/** Compiles a nested flow as the graph that it stands for. */
export class NestedUnit extends GraphUnit {
  /** A graph that lacks the faulty entries would only give errors that follow from their absence. */
  private readonly isWhole: boolean;

  constructor(written: JsonObject, defaultName: string, options: HandlerOptions, report: Report) {
    const { document, added, origins } = expand(written, (name) => options.handlers?.get(name)?.outcomes, report);
    const isWhole = !report.hasErrors;
    report.restate = origins.restate;
    super(document, defaultName, options, report, added);
    this.isWhole = isWhole;
  }

  override compile(...given: Parameters<GraphUnit['compile']>): Compiled {
    return this.isWhole ? super.compile(...given) : { estimate: 0 };
  }
}
