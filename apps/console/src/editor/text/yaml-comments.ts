import { isMap, isNode, isPair, isScalar, Lexer, visit, type Document, type Node } from 'yaml';

/**
 * The library gives a collection the comments above its first item, and the one beside its key. This gives each to what
 * it is about, so that it moves with that.
 */
export function settleComments(document: Document, source: string): void {
  visit(document, {
    Collection(_, collection, ancestors) {
      const above = ancestors.at(-1);
      const [item] = collection.items;
      const first = isPair(item) ? item.key : item;
      // A mapping that is an item of a list is itself what its comments are about.
      const isItem = isMap(collection) && !isPair(above);
      if (isItem || collection.flow || !collection.commentBefore || !isNode(first)) return;
      const lines = collection.commentBefore.split('\n');
      if (isPair(above) && isScalar(above.key)) {
        const end = above.key.range![1];
        if (source.slice(end, source.indexOf('\n', end)).includes('#')) above.key.comment = lines.shift();
      }
      putCommentsAbove(first, lines);
      collection.commentBefore = undefined;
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

/** Tells how often a text has each line of comment. */
export function commentCounts(text: string): Map<string, number> {
  const counts = new Map<string, number>();
  for (const token of new Lexer().lex(text)) if (token.startsWith('#')) counts.set(token, (counts.get(token) ?? 0) + 1);
  return counts;
}
