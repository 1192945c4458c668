import type { Downloadable } from '#libs/client';

const TEXT_MAX = 80;

/** Describes a binary value, such as `<scan.png, image/png, 12,288 bytes>`. */
export function binaryName({ base64, content_type, filename }: Downloadable): string {
  const size = Math.floor((base64.replace(/[\s=]/g, '').length * 3) / 4);
  const texts = [filename, content_type].flatMap((text) => (text ? [text.slice(0, TEXT_MAX).toWellFormed()] : []));
  return `<${[...texts, `${size.toLocaleString('en')} ${size === 1 ? 'byte' : 'bytes'}`].join(', ')}>`;
}
