import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import { filenameOf, type Downloadable, type EddyClient, type Fields } from '#libs/client';
import { useSession } from '../shell/session.js';
import { useAction } from '../shell/queries.js';
import { binaryName } from './binary-name.js';
import { Button } from './button.js';

/** Says where a value is in a run. */
export type Place = Fields<'DownloadValue'>;

/** A browser needs the address until it has begun to save the file. */
const ADDRESS_KEPT_MS = 60_000;

export function placeWithin(place: Place | undefined, key: string): Place | undefined {
  return place && { ...place, path: `${place.path}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}` };
}

/** Shows a binary value as its type and size, with a button that saves it. */
export function BinaryValue({ value, place }: { value: Downloadable; place: Place | undefined }): ReactNode {
  const { client } = useSession();
  const [download, busy] = useAction(async () => save(await fileOf(client, value, place)));
  return (
    <span className="json-binary">
      <span className="code-literal">{binaryName(value)}</span>
      <Button icon={Download} busy={busy} onClick={download}>
        Download
      </Button>
    </span>
  );
}

interface SavedFile {
  data: Uint8Array<ArrayBuffer>;
  filename: string;
}

/** Only the server knows whether a secret was masked in a run's value. An expression's result has no place there. */
async function fileOf(client: EddyClient, value: Downloadable, place: Place | undefined): Promise<SavedFile> {
  if (place) return client.runs.download(place.id, place);
  const text = atob(value.base64.replaceAll('-', '+').replaceAll('_', '/'));
  return { data: Uint8Array.from(text, (byte) => byte.charCodeAt(0)), filename: filenameOf(value) };
}

function save({ data, filename }: SavedFile): void {
  // A blob belongs to the console's origin, so it never gets a type that a browser would show as a page.
  const href = URL.createObjectURL(new Blob([data], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), ADDRESS_KEPT_MS);
}
