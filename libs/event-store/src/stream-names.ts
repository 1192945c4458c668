/** No store's text holds both NUL and a lone surrogate safely. An ordinary name is stored as it is. */
export function escapeName(stream: string): string {
  return JSON.stringify(stream).slice(1, -1);
}

export function unescapeName(name: string): string {
  return JSON.parse(`"${name}"`) as string;
}
