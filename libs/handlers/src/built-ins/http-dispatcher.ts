import type { Dispatcher } from 'undici';

/** Sends the requests of the `http` handler. A server supplies one that refuses internal addresses. */
export interface HttpDispatcher {
  request(options: Dispatcher.RequestOptions): Promise<Dispatcher.ResponseData>;
}
