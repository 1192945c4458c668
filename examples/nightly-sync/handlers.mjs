// Samples: a fixed list stands for the source, and nothing is written.
const RECORDS = ['ada', 'bo', 'cy', 'di', 'ed'].map((id, index) => ({ id, revision: 101 + index }));

export default {
  read_changes: ({ after, limit }) => RECORDS.filter(({ revision }) => revision > after).slice(0, limit),
  upsert: ({ record }) => ({ stored: record.id }),
};
