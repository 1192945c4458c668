interface Arc {
  to: number;
  room: number;
  gain: number;
  reverse: Arc;
}

/** A flow network whose arcs have a gain for each unit. It must start without cycles. */
export class Network {
  private readonly arcs: Arc[][] = [];

  addNode(): number {
    return this.arcs.push([]) - 1;
  }

  addArc(from: number, to: number, room: number, gain: number): void {
    const arc = { to, room, gain } as Arc;
    arc.reverse = { to: from, room: 0, gain: -gain, reverse: arc };
    this.arcs[from]!.push(arc);
    this.arcs[to]!.push(arc.reverse);
  }

  /** Sends all that fits to the sink at the highest gain. Gives, by node, the total gain with one more unit sent there. */
  fill(source: number, sink: number): number[] {
    let total = 0;
    for (;;) {
      const { gains, via } = this.bestPaths(source);
      if (via[sink] === undefined) return gains.map((gain) => total + gain);
      const path: Arc[] = [];
      for (let arc = via[sink]; arc !== undefined; arc = via[arc.reverse.to]!) path.push(arc);
      const units = path.reduce((least, { room }) => Math.min(least, room), Infinity);
      for (const arc of path) {
        arc.room -= units;
        arc.reverse.room += units;
      }
      total += units * gains[sink]!;
    }
  }

  /** Bellman-Ford with a queue. Always filling the best path first keeps cycles of positive gain from arising. */
  private bestPaths(source: number): { gains: number[]; via: (Arc | undefined)[] } {
    const gains = this.arcs.map(() => -Infinity);
    const via = this.arcs.map((): Arc | undefined => undefined);
    const isQueued = this.arcs.map(() => false);
    const queue = [source];
    gains[source] = 0;
    for (const from of queue) {
      isQueued[from] = false;
      for (const arc of this.arcs[from]!) {
        const gain = gains[from]! + arc.gain;
        if (arc.room === 0 || gain <= gains[arc.to]!) continue;
        gains[arc.to] = gain;
        via[arc.to] = arc;
        if (!isQueued[arc.to]) queue.push(arc.to);
        isQueued[arc.to] = true;
      }
    }
    return { gains, via };
  }
}
