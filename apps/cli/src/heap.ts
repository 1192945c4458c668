/** Sets V8's garbage collector for a process that carries many short runs at once. */
export function tuneHeap(): void {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  // All the steps in flight wait for one commit, so V8 takes what they allocate for long-lived and puts it straight in the
  // old heap. Once dead, it keeps whole runs alive there, which costs a sixth of the throughput.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // The results of runs that have ended would otherwise pile up to four times the size of the live heap.
  setFlagsFromString('--heap-growing-percent=100');
  // The longer that the young generation takes to fill, the more runs end before their results are copied out of it.
  setFlagsFromString('--no-minor-gc-task');
  // With few cores, the collector's threads mostly wait for each other and hold up the thread that commits.
  if (process.getBuiltinModule('node:os').availableParallelism() < 4) setFlagsFromString('--no-parallel-scavenge');
}
