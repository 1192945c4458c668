import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';

export type SecretOwner = { organisation: string; name: string };

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Seals secrets as their nonce, tag and ciphertext, in base64. */
export class EncryptionKey {
  /** This names the key in the store, and tells nothing of it. */
  readonly id: string;
  readonly #key: Buffer;

  constructor(text: string) {
    this.#key = Buffer.from(hkdfSync('sha256', text, '', 'eddy secrets', 32));
    this.id = Buffer.from(hkdfSync('sha256', text, '', 'eddy key id', 12)).toString('hex');
  }

  seal(owner: SecretOwner, value: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#key, nonce).setAAD(bindingOf(owner));
    const text = Buffer.concat([cipher.update(value), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), text]).toString('base64');
  }

  /** Gives undefined if another key sealed the secret. */
  open(owner: SecretOwner, sealed: string): string | undefined {
    const bytes = Buffer.from(sealed, 'base64');
    try {
      const decipher = createDecipheriv(CIPHER, this.#key, bytes.subarray(0, NONCE_BYTES))
        .setAAD(bindingOf(owner))
        .setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }
}

/** This text is authenticated with the ciphertext, so that the secret cannot be moved to another name or organisation. */
function bindingOf({ organisation, name }: SecretOwner): Buffer {
  return Buffer.from(`${organisation}/${name}`);
}
