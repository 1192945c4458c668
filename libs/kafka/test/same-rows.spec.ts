import Database from 'better-sqlite3';
import { Kysely, SqliteDialect } from 'kysely';
import { Projection, type Tables } from '#libs/history';
import { projectsTheSameRows } from './same-rows.js';

const database = new Kysely<Tables>({ dialect: new SqliteDialect({ database: new Database(':memory:') }) });
afterAll(() => database.destroy());

projectsTheSameRows(() => new Projection(database), 25);
