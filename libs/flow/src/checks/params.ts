import { formatPath } from '#libs/expression';
import { isContainer, quote, type Json, type JsonObject, type JsonPath } from '#libs/json';
import { below, type Report, type Spot } from '../diagnostic.js';
import type { Graph } from '../graph/graph.js';
import { emptyParams, type HandlerOptions } from '../handlers.js';
import { describeMisfit, knownMisfits } from '../json-schema/misfit.js';
import { isSelfChecked } from '../json-schema/self-checked.js';
import { misfitsOf } from '../json-schema/validator.js';
import { describeLack } from './lacks.js';
import { shapeOfSchema } from './schema-shape.js';
import { fieldOf, itemOf, type Shape } from './shape.js';

interface Call {
  handler?: string;
  params?: JsonObject;
}

/** Checks the parameters that a flow writes against the `params` that their handlers declare. */
export function checkParams({ vertices }: Graph, handlers: HandlerOptions['handlers'], report: Report): void {
  function checkCall({ handler, params }: Call = {}, spot: Spot, fed: string[] = []): void {
    const declaration = handlers?.get(handler ?? '');
    if (!declaration?.params || params === undefined || report.isFull) return;
    const late = new Set([...fed, ...emptyParams(declaration, params)]);
    new ParamsChecker(handler!, declaration.params, below(spot, 'params'), report).check(params, late);
  }

  for (const vertex of vertices.values()) {
    const { fields } = vertex;
    if (fields?.type === 'approval') checkCall(fields.notify, below(vertex, 'notify'));
    if (fields?.type !== 'step') continue;
    checkCall(
      fields,
      vertex,
      vertex.dataEdges.map(({ input }) => input),
    );
    checkCall(fields.compensate, below(vertex, 'compensate'));
  }
}

class ParamsChecker {
  /** A misspelt key also makes the right one missing, which needs no second message. */
  private hasUnknownKeys = false;

  constructor(
    private readonly handler: string,
    private readonly schema: JsonObject,
    private readonly spot: Spot,
    private readonly report: Report,
  ) {}

  /** The `late` parameters get their values from data edges or inputs. */
  check(written: JsonObject, late: ReadonlySet<string>): void {
    const { schema, report } = this;
    const params = { ...written, ...Object.fromEntries([...late].map((name) => [name, '{{ late }}'])) };
    this.checkKeys(params, shapeOfSchema(schema), []);
    if (this.hasUnknownKeys) return;
    const heading = `The handler ${quote(this.handler)}`;
    if (isSelfChecked(schema)) {
      // The library may convert a value or supply one, so its description proves nothing.
      const required = Array.isArray(schema.required) ? (schema.required as string[]) : [];
      for (const name of required.filter((one) => !Object.hasOwn(params, one))) {
        report.add('warning', 'schema', this.spot, `${heading} needs ${quote(name)}. Add it to "params".`);
      }
      return;
    }
    for (const misfit of knownMisfits(misfitsOf(schema, params), params)) {
      const message = `${heading} would refuse these params: ${describeMisfit('params', misfit)}.`;
      report.errorIfNew('schema', below(this.spot, ...misfit.path), message);
    }
  }

  private checkKeys(value: Json, shape: Shape, path: JsonPath): void {
    if (!isContainer(value) || this.report.isFull) return;
    if (Array.isArray(value)) {
      if (!shape.forms.some(({ kind }) => kind === 'list')) return;
      for (const [index, item] of value.entries()) this.checkKeys(item, itemOf(shape), [...path, index]);
      return;
    }
    if (!shape.forms.some(({ kind }) => kind === 'mapping')) return;
    for (const [name, item] of Object.entries(value)) {
      const { shape: inner, lack } = fieldOf(shape, name);
      if (lack === undefined) {
        this.checkKeys(item, inner, [...path, name]);
        continue;
      }
      const subject = `${quote(formatPath(['params', ...path]))} of the handler ${quote(this.handler)}`;
      const message = describeLack({ subject, shape, name, isCertain: lack === 'certain' }, this.report);
      if (message)
        this.report.errorIfSure(lack === 'certain', 'unknown_field', below(this.spot, ...path, name), message);
      this.hasUnknownKeys ||= lack === 'certain';
    }
  }
}
