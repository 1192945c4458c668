import { CompressionCodecs, CompressionTypes } from 'kafkajs';
import { compress } from 'snappyjs';
import '../src/client.js';
import { isOwnTopic, kafkaSettings } from '../src/index.js';

it('reads Snappy without Java’s framing too', () => {
  const data = Buffer.from('again and again '.repeat(100));
  expect(CompressionCodecs[CompressionTypes.Snappy]().decompress(compress(data))).toEqual(data);
});

it('sets no timer on an idle connection', () => {
  const RequestQueue = jest.requireActual('kafkajs/src/network/requestQueue');
  const queue = new RequestQueue({});
  queue.checkPendingRequests();
  expect(queue.throttleCheckTimeoutId).toBeNull();
  queue.pending.push({});
  queue.scheduleCheckPendingRequests();
  expect(queue.throttleCheckTimeoutId).not.toBeNull();
  queue.destroy();
});

it('has defaults for all but the brokers', () => {
  expect(kafkaSettings('a:9092, b:9093', { EDDY_KAFKA_TLS: '' })).toEqual({
    brokers: ['a:9092', 'b:9093'],
    prefix: 'eddy',
    partitions: 32,
    sessionMs: 8000,
  });
});

it.each([
  ['kafka://user:secret@a:9092', {}, /^Give the Kafka brokers as HOST:PORT(?!.*secret)/],
  ['a', {}, 'HOST:PORT'],
  ['a:1', { EDDY_KAFKA_PARTITIONS: '0' }, 'from 1 to 1024'],
  ['a:1', { EDDY_KAFKA_PREFIX: 'a.b' }, 'EDDY_KAFKA_PREFIX'],
  ['a:1', { EDDY_KAFKA_TLS: 'yes' }, 'true or false'],
  ['a:1', { EDDY_KAFKA_TLS: 'false', EDDY_KAFKA_TLS_CA: __filename }, 'certificates are given'],
  ['a:1', { EDDY_KAFKA_TLS_CERT: __filename }, 'go together'],
  ['a:1', { EDDY_KAFKA_TLS_CA: `${__filename}.none` }, 'Cannot read the file that EDDY_KAFKA_TLS_CA names'],
  ['a:1', { EDDY_KAFKA_USERNAME: 'eddy' }, 'Set EDDY_KAFKA_SASL'],
  ['a:1', { EDDY_KAFKA_SASL: 'PLAIN' }, 'needs EDDY_KAFKA_USERNAME'],
])('refuses %s with %j', (brokers, environment, message) => {
  expect(() => kafkaSettings(brokers, environment)).toThrow(message);
});

it('knows which topics cannot be granted', () => {
  const topics = ['eddy.events', 'eddy.dead-letters', '__consumer_offsets', 'eddy.orders', 'shop.events'];
  expect(topics.filter((topic) => isOwnTopic(kafkaSettings('a:1', {}), topic))).toEqual(topics.slice(0, 3));
});
