/** Shorter text turns up in ordinary data by chance, so it is masked only as a whole string. */
export const MASKED_WITHIN_FROM = 8;
/** The step that was given a secret is likely to quote it, so there a shorter one is searched for too. */
export const GIVEN_MASKED_WITHIN_FROM = 4;
/** Text this long is no ordinary word or number. */
export const DISTINCTIVE_FROM = 16;

export function hasLength(text: string, characters: number): boolean {
  return [...text.slice(0, 2 * characters)].length >= characters;
}

export function escapeJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

/** Gives the encodings in which a service or a library may return a text, if they have `least` characters. */
export function formsOf(text: string, least = MASKED_WITHIN_FROM): string[] {
  if (!hasLength(text, least)) return [];
  const bytes = Buffer.from(text);
  const wellFormed = bytes.toString();
  const hex = (character: string, digits: number): string => character.charCodeAt(0).toString(16).padStart(digits, '0');
  const json = escapeJson(text);
  const asciiJson = json.replace(/[\x7f-\uffff]/g, (character) => `\\u${hex(character, 4)}`);
  const component = encodeURIComponent(wellFormed);
  const strict = component.replace(/[!'()*]/g, (character) => `%${hex(character, 2).toUpperCase()}`);
  const form = new URLSearchParams({ '': text }).toString().slice(1);
  const percent = [component, strict, form, encodeURI(wellFormed)].flatMap((encoded) => [
    encoded,
    encoded.replaceAll('%20', '+'),
    encoded.replaceAll('+', '%20'),
    encoded.replace(/%[0-9A-F]{2}/g, (escape) => escape.toLowerCase()),
  ]);
  const forms = [
    ...[text, text.trim(), text.toLowerCase()],
    ...[bytes.toString('latin1'), bytes.toString('base64')],
    ...[json, escapeJson(json), asciiJson, json.replaceAll('/', '\\/'), asciiJson.replaceAll('/', '\\/')],
    ...percent,
  ];
  return [...new Set(forms)].filter((form) => hasLength(form, least));
}
