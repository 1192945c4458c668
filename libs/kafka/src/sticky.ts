/**
 * Shares out partitions evenly and moves as few as it can, since each move holds up its runs while they are handed over.
 * `held` is what each member had before. Two may name the same partition, if one of them has been away.
 */
export function shareOut(count: number, held: number[][]): number[][] {
  const free = new Set(Array(count).keys());
  const shares = held.map((partitions) => partitions.filter((partition) => free.delete(partition)));
  const fullestFirst = shares.toSorted((a, b) => b.length - a.length);
  const quota = (rank: number): number => Math.floor(count / held.length) + Number(rank < count % held.length);
  const spare = [...free, ...fullestFirst.flatMap((share, rank) => share.splice(quota(rank)))];
  fullestFirst.forEach((share, rank) => share.push(...spare.splice(0, quota(rank) - share.length)));
  return shares;
}
