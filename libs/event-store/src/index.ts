export * from './event-store.js';
export { folderPresence, localPresence } from './presence.js';
export { openMemoryStore, openSqliteStore } from './sqlite-store.js';
