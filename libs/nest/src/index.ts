export { EddyHandler, type EddyHandlerOptions } from './eddy-handler.js';
export { EddyModule, type EddyModuleAsyncOptions } from './eddy.module.js';
export { EddyService } from './eddy.service.js';
export type { EddyModuleOptions, EmbeddedOptions, RemoteOptions } from './options.js';
