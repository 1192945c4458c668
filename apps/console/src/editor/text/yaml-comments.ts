import { isCollection, isNode, isPair, isScalar, visit, type Document, type Node } from 'yaml';

/**
 * The library gives a collection the comments above its first item, and the one beside its key. This gives each to what
 * it is about, so that it moves with that.
 */
export function settleComments(document: Document, source: string): void {
  visit(document, {
    Pair(_, { key, value }) {
      if (!isScalar(key) || !isCollection(value) || value.flow || !value.commentBefore) return;
      const lines = value.commentBefore.split('\n');
      const end = key.range![1];
      if (source.slice(end, source.indexOf('\n', end)).includes('#')) key.comment = lines.shift();
      const [item] = value.items;
      const first = isPair(item) ? item.key : item;
      if (!isNode(first)) return;
      putCommentsAbove(first, lines);
      value.commentBefore = undefined;
    },
  });
}

/** Gives every comment in a node, at any depth. */
export function commentsIn(node: Node): string[] {
  const comments: string[] = [];
  visit(node, {
    Node(_, { commentBefore, comment }) {
      for (const text of [commentBefore, comment]) if (text) comments.push(text);
    },
  });
  return comments;
}

export function putCommentsAbove(node: Node, comments: string[]): void {
  node.commentBefore = [comments, node.commentBefore || []].flat().join('\n') || undefined;
}
