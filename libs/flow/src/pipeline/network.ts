import TinyQueue from 'tinyqueue';
import { components } from '../walks.js';

interface Arc {
  to: number;
  room: number;
  gain: number;
  reverse: Arc;
}

/** In this flow network, each arc has a gain for each unit sent. The network must start without cycles. */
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

  /**
   * Sends the maximum flow to the sink at the highest gain. For each node, gives the total gain if one more unit went
   * there.
   */
  fill(source: number, sink: number): number[] {
    let total = 0;
    let gains = this.firstGains(source);
    for (;;) {
      const via = new Array<Arc | undefined>(gains.length);
      gains = this.bestPaths(source, gains, via);
      if (via[sink] === undefined) return gains.map((gain) => total + gain);
      const path: Arc[] = [];
      for (let arc: Arc | undefined = via[sink]; arc !== undefined; arc = via[arc.reverse.to]) path.push(arc);
      const units = path.reduce((least, { room }) => Math.min(least, room), Infinity);
      for (const arc of path) {
        arc.room -= units;
        arc.reverse.room += units;
      }
      total += units * gains[sink]!;
    }
  }

  private firstGains(source: number): number[] {
    const open = (node: number): Arc[] => this.arcs[node]!.filter(({ room }) => room > 0);
    const gains = this.arcs.map((_, node) => (node === source ? 0 : -Infinity));
    for (const from of components([source], (node) => open(node).map(({ to }) => to)).flat()) {
      for (const { to, gain } of open(from)) gains[to] = Math.max(gains[to]!, gains[from]! + gain);
    }
    return gains;
  }

  /**
   * Runs Dijkstra's search. Gains only fall as the network fills, so the loss since the last search is never negative.
   */
  private bestPaths(source: number, lastGains: number[], via: (Arc | undefined)[]): number[] {
    const gains = lastGains.map((_, node) => (node === source ? 0 : -Infinity));
    const queue = new TinyQueue([{ node: source, loss: 0 }], (a, b) => a.loss - b.loss);
    for (let next = queue.pop(); next !== undefined; next = queue.pop()) {
      const { node, loss } = next;
      if (loss > lastGains[node]! - gains[node]!) continue;
      for (const arc of this.arcs[node]!) {
        const gain = gains[node]! + arc.gain;
        if (arc.room === 0 || gain <= gains[arc.to]!) continue;
        gains[arc.to] = gain;
        via[arc.to] = arc;
        queue.push({ node: arc.to, loss: lastGains[arc.to]! - gain });
      }
    }
    return gains;
  }
}
