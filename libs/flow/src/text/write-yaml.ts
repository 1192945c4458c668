import { Document, isMap, isScalar, visit } from 'yaml';
import { copyWith, type Json } from '#libs/json';

/** A collection whose JSON is at most this long is written on one line. */
const LINE_MAX = 100;
/** These are safe only as escapes: a merge key, and characters that a terminal or an editor would act on. */
const NEEDS_ESCAPES = /^<<$|[^\P{C}\n]|[\u2028\u2029]/u;

/** Turns big integers into `bigint`s, which the YAML library writes as numbers and not in quotes. */
export function forYaml(value: Json): unknown {
  return copyWith(value, ({ digits }) => BigInt(digits));
}

/** Writes a flow as YAML that reads back as the same value. */
export function writeYaml(flow: Json): string {
  const document = new Document(forYaml(flow), { aliasDuplicateObjects: false });
  visit(document, {
    Value(_, node, ancestors) {
      if (isScalar(node)) {
        if (typeof node.value === 'string' && NEEDS_ESCAPES.test(node.value)) node.type = 'QUOTE_DOUBLE';
      } else if (ancestors.length > (isMap(node) ? 3 : 4)) {
        const json = JSON.stringify(node.toJSON(), (_key, value: unknown) => (typeof value === 'bigint' ? 0 : value));
        node.flow = json.length <= LINE_MAX && !json.includes('\\n');
      }
    },
  });
  return document.toString({ lineWidth: 0 });
}
