import type { Block, Rule } from './generated-flows.js';

type Write = ['log', string] | ['loops', string, [number, number[]]];
type Exit = 'on' | 'failed' | { breaks: number };

/** What a flow without races must come to, worked out by plain recursion that shares nothing with the engine. */
export function modelOf(block: Block) {
  const calls: string[] = [];
  /** The steps that each failed frame undoes. */
  const undone: string[][] = [];

  function frame(body: Block, at: string, indexes: number[], writes: Write[], owner: string[]): Exit {
    const undos: string[] = [];
    const exit = run(body, at, indexes, writes, undos);
    if (exit === 'failed') undone.push(undos);
    else owner.push(...undos);
    return exit;
  }

  function run(statements: Block, at: string, indexes: number[], writes: Write[], undos: string[]): Exit {
    const holds = ({ every, salt }: Rule) => indexes.reduce((sum, index) => sum + index, salt) % every === 0;
    for (const it of statements) {
      const tag = [at + it.id, ...indexes].join('.');
      let exit: Exit = 'on';
      if (it.kind === 'write') writes.push(['log', tag]);
      if (it.kind === 'break' && holds(it.rule)) exit = { breaks: it.levels };
      if (it.kind === 'branch') exit = run(holds(it.rule) ? it.then : it.otherwise, at, indexes, writes, undos);
      if (it.kind === 'subflow') exit = frame(it.body, `${tag}/`, [], [], undos);
      if (it.kind === 'step') {
        calls.push(tag);
        if (it.fails && holds(it.fails)) exit = 'failed';
        else if (it.undoable) undos.push(tag);
      }
      if (it.kind === 'fork') {
        const exits = it.branches.map((body) => run(body, at, indexes, writes, undos));
        if (exits.includes('failed') && it.join === 'wait') exit = 'failed';
      }
      if (it.kind === 'loop') {
        const results: number[] = [];
        let started = 0;
        let failed = false;
        let breaks = 0;
        while (started < it.count && breaks === 0 && !(failed && it.policy !== 'run_all')) {
          const index = started++;
          const own = it.width > 1 ? [] : writes;
          const end = frame(it.body, at, [...indexes, index], own, undos);
          if (own !== writes && end !== 'failed') writes.push(...own);
          if (end === 'on') results.push(index);
          else if (end === 'failed') failed ||= it.policy !== 'tolerate';
          else ({ breaks } = end);
        }
        if (failed) exit = 'failed';
        else if (breaks > 1) exit = { breaks: breaks - 1 };
        else writes.push(['loops', tag, [started, results]]);
      }
      if (exit !== 'on') return exit;
    }
    return 'on';
  }

  const writes: Write[] = [];
  const status = frame(block, '', [], writes, []) === 'failed' ? 'failed' : 'completed';
  const log = writes.flatMap((write) => (write[0] === 'log' ? [write[1]] : []));
  const loops = Object.fromEntries(writes.flatMap((write) => (write[0] === 'loops' ? [write.slice(1)] : [])));
  return { status, vars: { log, loops }, calls, undone };
}
