/** Format 1 had no column for bytes, and other functions. It is read as it is, and upgraded before the first write. */
export const FORMAT = 2;

/** The first key of Eddy's advisory locks: "Eddy" in ASCII. */
const LOCK_CLASS = 0x45646479;

/** A stream's key is a hash of its name, since an index on the name itself would limit its length. */
export function keyOf(name: string): string {
  return `sha256(convert_to(${name}, 'UTF8'))`;
}

/**
 * One statement that makes whatever is missing, safely when several servers send it at once.
 *
 * Events are `text`, as `jsonb` refuses NUL and lone surrogates, and reorders keys. Every change is a single call, so
 * a client that freezes does not sit on the lock between statements.
 */
export function setUpSql(namespace: string): string {
  const s = `"${namespace}"`;
  return `DO $setup$ BEGIN
    PERFORM ${lockOf(namespace)};
    IF EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = '${namespace}' AND tablename = 'store_format') THEN RETURN; END IF;
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = '${namespace}') THEN CREATE SCHEMA ${s}; END IF;

    CREATE TABLE ${s}.store_format AS SELECT ${FORMAT} AS format;
    CREATE TABLE ${s}.appends (
      position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
      stream_key bytea NOT NULL,
      stream text NOT NULL,
      after bigint NOT NULL,
      revision bigint NOT NULL,
      version integer NOT NULL,
      id text NOT NULL,
      writer uuid NOT NULL,
      events text NOT NULL,
      links text[],
      UNIQUE (stream_key, revision)
    );
    CREATE TABLE ${s}.large_values (
      hash text PRIMARY KEY,
      serial bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
      value text,
      links text[],
      bytes bytea
    );
    ${functionsSql(namespace)}
  END $setup$`;
}

/**
 * One statement that brings format 1 up to date, safely when several servers send it at once. It rewrites no rows.
 * A server of format 1 that is still running loses the function that it writes with.
 */
export function upgradeSql(namespace: string): string {
  const s = `"${namespace}"`;
  return `DO $upgrade$ BEGIN
    SET LOCAL lock_timeout = '10s';
    PERFORM ${lockOf(namespace)};
    IF (SELECT format FROM ${s}.store_format) >= ${FORMAT} THEN RETURN; END IF;
    ALTER TABLE ${s}.large_values ALTER value DROP NOT NULL, ADD bytes bytea;
    DROP FUNCTION ${s}.commit_appends, ${s}.delete_streams, ${s}.used_values, ${s}.sweep_values;
    ${functionsSql(namespace)}
    UPDATE ${s}.store_format SET format = ${FORMAT};
  END $upgrade$`;
}

function lockOf(name: string): string {
  return `pg_advisory_xact_lock(${LOCK_CLASS}, hashtext('${name}'))`;
}

function functionsSql(namespace: string): string {
  const s = `"${namespace}"`;
  const lock = lockOf(namespace);
  return `
    -- Gives, for each append, null or the revision that it conflicts with. Gives null if a needed value was swept.
    CREATE FUNCTION ${s}.commit_appends(
      by uuid, streams text[], afters bigint[], counts integer[], versions integer[], ids text[], texts text[],
      text_links text[], hashes text[], value_texts text[], value_bytes bytea[], value_links text[], needed text[]
    ) RETURNS bigint[] LANGUAGE plpgsql SET lock_timeout = '10s' SET enable_seqscan = off AS $$
    DECLARE
      a record;
      actual bigint;
      conflicts bigint[] := '{}';
    BEGIN
      IF current_setting('synchronous_commit') = 'off' THEN PERFORM set_config('synchronous_commit', 'on', true); END IF;
      -- Held until the commit is visible, so that positions become visible in order.
      PERFORM ${lock};
      IF (SELECT count(*) FROM ${s}.large_values WHERE hash = ANY (needed)) < cardinality(needed) THEN RETURN NULL; END IF;
      INSERT INTO ${s}.large_values (hash, value, bytes, links)
        SELECT h, v, b, l::text[] FROM unnest(hashes, value_texts, value_bytes, value_links) AS given (h, v, b, l)
        ON CONFLICT DO NOTHING;
      FOR a IN
        SELECT *, ${keyOf('stream')} AS key FROM unnest(streams, afters, counts, versions, ids, texts, text_links)
          AS given (stream, after, count, version, id, events, links)
      LOOP
        actual := coalesce((SELECT revision FROM ${s}.appends WHERE stream_key = a.key ORDER BY revision DESC LIMIT 1), 0);
        IF actual = a.after THEN
          actual := NULL;
          IF a.count > 0 THEN
            INSERT INTO ${s}.appends VALUES
              (DEFAULT, a.key, a.stream, a.after, a.after + a.count, a.version, a.id, by, a.events, a.links::text[]);
          END IF;
        ELSIF EXISTS (
          SELECT FROM ${s}.appends WHERE stream_key = a.key AND revision = a.after + a.count AND after = a.after AND id = a.id
        ) THEN
          actual := NULL;
        END IF;
        conflicts := array_append(conflicts, actual);
      END LOOP;
      RETURN conflicts;
    END $$;

    -- Deletes without the lock, unseen by others, and then takes the lock to delete what was appended meanwhile.
    CREATE FUNCTION ${s}.delete_streams(streams text[]) RETURNS void LANGUAGE plpgsql AS $$
    DECLARE
      keys bytea[] := ARRAY(SELECT ${keyOf('name')} FROM unnest(streams) AS name);
      last_position bigint;
    BEGIN
      -- Two deletions at once could each wait for the other's rows.
      PERFORM ${lockOf(`${namespace} deletions`)};
      last_position := (SELECT coalesce(max(position), 0) FROM ${s}.appends);
      DELETE FROM ${s}.appends WHERE stream_key = ANY (keys) AND position <= last_position;
      PERFORM ${lock};
      DELETE FROM ${s}.appends WHERE position = ANY (ARRAY(
        WITH recent AS MATERIALIZED (SELECT position, stream_key FROM ${s}.appends WHERE position > last_position)
        SELECT position FROM recent WHERE stream_key = ANY (keys)
      ));
    END $$;

    -- The values that later appends and later values need, at any depth.
    CREATE FUNCTION ${s}.used_values(after_position bigint, after_serial bigint) RETURNS SETOF text LANGUAGE sql AS $$
      WITH RECURSIVE used (hash) AS (
        SELECT unnest(links) FROM ${s}.appends WHERE position > after_position
        UNION SELECT hash FROM ${s}.large_values WHERE serial > after_serial
        UNION SELECT unnest(links) FROM used JOIN ${s}.large_values USING (hash)
      ) SELECT hash FROM used
    $$;

    -- Deletes values that were found to be unused, but spares those that have come into use since.
    CREATE FUNCTION ${s}.sweep_values(unused text[], after_position bigint, after_serial bigint)
    RETURNS integer LANGUAGE plpgsql AS $$
    DECLARE
      removed integer;
    BEGIN
      PERFORM ${lock};
      DELETE FROM ${s}.large_values
        WHERE hash = ANY (ARRAY(SELECT unnest(unused) EXCEPT SELECT ${s}.used_values(after_position, after_serial)));
      GET DIAGNOSTICS removed = ROW_COUNT;
      RETURN removed;
    END $$;`;
}
