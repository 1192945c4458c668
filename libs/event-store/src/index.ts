export { DEFAULT_DATA_FOLDER } from './data-folder.js';
export * from './event-store.js';
export { openStore } from './open-store.js';
export { hasReached } from './positions.js';
export { folderPresence, localPresence } from './presence.js';
export { backUpSqliteStore } from './sqlite/backup.js';
export { hasSqliteStore, openMemoryStore, openSqliteStore } from './sqlite/store.js';
export { parseAddress } from './store-address.js';
export { WriteQueue } from './write-queue.js';
