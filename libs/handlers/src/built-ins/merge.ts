import { parseJson, type Json, type JsonObject } from '#libs/json';

const WANTED = 'merge needs "branches" to be a list, or a JSON list in a string';

export function merge({ branches }: JsonObject): { merged: Json[] } {
  let list: Json | undefined;
  try {
    list = typeof branches === 'string' ? parseJson(branches) : branches;
  } catch {
    // The parser's message quotes a piece of the text, which may be a piece of a secret.
    throw new Error(`${WANTED}, and the string is not JSON.`);
  }
  if (!Array.isArray(list)) throw new Error(`${WANTED}.`);
  return { merged: list.flat() };
}
