import { decompress as unzstd } from 'fzstd';
import { CompressionCodecs, CompressionTypes } from 'kafkajs';
import { decompress as unlz4 } from 'lz4js';
import { uncompress as unsnappy } from 'snappyjs';

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

/** Java's producer frames its Snappy in blocks, each after its length. librdkafka sends one bare block. */
function unframeSnappy(data: Buffer): Uint8Array {
  if (!data.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC)) return unsnappy(data);
  const blocks: Buffer[] = [];
  for (let at = XERIAL_HEADER_BYTES; at < data.length;) {
    const end = at + 4 + data.readUInt32BE(at);
    blocks.push(unsnappy(data.subarray(at + 4, end)));
    at = end;
  }
  return Buffer.concat(blocks);
}

/** kafkajs reads only gzip by itself, and any other batch would stop its consumer. Eddy writes none of these. */
export function registerCodecs(): void {
  const decoders = [
    [CompressionTypes.Snappy, unframeSnappy],
    [CompressionTypes.LZ4, unlz4],
    [CompressionTypes.ZSTD, unzstd],
  ] as const;
  for (const [type, decode] of decoders) {
    CompressionCodecs[type] = () => ({
      decompress(data: Buffer): Buffer {
        const { buffer, byteOffset, byteLength } = decode(data);
        return Buffer.from(buffer, byteOffset, byteLength);
      },
    });
  }
}
