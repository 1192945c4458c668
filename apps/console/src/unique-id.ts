/** Gives an id that sorts by time. `crypto.randomUUID` is missing from a page that is served over plain HTTP. */
export function uniqueId(): string {
  const random = Array.from(crypto.getRandomValues(new Uint8Array(6)), (byte) => byte.toString(16).padStart(2, '0'));
  return `${Date.now().toString(36).padStart(9, '0')}-${random.join('')}`;
}
