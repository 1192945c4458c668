import { quote } from '#libs/json';
import type { Vertex } from '../graph/graph.js';
import { isOpenLoop } from '../graph/iterations.js';
import { commonRegion, liftedTo, orderOf, readerIn, type Place } from './order.js';

/** Says why a node cannot have a result yet when a place reads it, or gives undefined if it may have one. */
export function whyTooEarly(target: Vertex, place: Place): string | undefined {
  const common = commonRegion(target.region!, place.region);
  const reader = readerIn(common, place);
  if (reader === undefined || isOpenLoop(common.head)) return undefined;
  const source = liftedTo(common, target);
  if (orderOf(common).mayPrecede(source, reader)) return undefined;

  const name = quote(target.node);
  if (source === reader && reader.isHead) {
    if (target !== reader)
      return `${name} is in the body of ${quote(reader.node)}, which has not begun when this is read.`;
    const fix = 'Read it after the loop, or keep what earlier iterations found in a variable.';
    return `${name} has no output until the whole loop has ended. ${fix}`;
  }
  if (common.head !== undefined) {
    const fix = "An iteration never sees another's results. To pass a value to the next one, write it to a variable.";
    return `${name} has not run yet in this iteration of ${quote(common.head.node)}. ${fix}`;
  }
  if (target === reader) return `${name} cannot read its own result, since it runs only once.`;
  return `${name} cannot have run yet when this is read. Put it earlier on the same path, or read another node.`;
}

/** Says why the condition of a `while` loop cannot read a node on its first pass, if that node is in its body. */
export function whyNotOnFirstPass(target: Vertex, head: Vertex): string | undefined {
  if (!target.region!.isWithin(head.body!)) return undefined;
  const problem = `${quote(target.node)} has not run yet when ${quote(head.node)} first tests its condition.`;
  return `${problem} Use until, which tests after each pass, or give the value a default.`;
}
