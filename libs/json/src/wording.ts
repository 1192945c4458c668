const QUOTED_MAX = 80;

/** Quotes a user's text for a message, and shortens it if it is long. */
export function quote(text: string): string {
  return JSON.stringify(text.length > QUOTED_MAX ? `${text.slice(0, QUOTED_MAX)}…` : text);
}

/** Gives a place such as `line 2, column 7`, or only the column if the text has one line. */
export function placeOf(source: string, offset: number): string {
  let line = 1;
  let lineStart = 0;
  for (let at = source.indexOf('\n'); at !== -1 && at < offset; at = source.indexOf('\n', at + 1)) {
    line++;
    lineStart = at + 1;
  }
  const column = `column ${offset - lineStart + 1}`;
  return source.includes('\n') ? `line ${line}, ${column}` : column;
}
