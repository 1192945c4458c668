export { startServer, type Server, type ServerOptions } from './server.js';
export { Settings, type Flags } from './settings.js';
