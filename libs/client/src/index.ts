export { createClient, EddyClient, type WaitOptions } from './client.js';
/** @internal */
export { filenameOf, isDownloadable, type Downloadable } from './download.js';
export type { LiveOptions } from './live.js';
export type * from './operations.js';
export type * from './resources.js';
export { ApiError, type ClientOptions } from './transport.js';
