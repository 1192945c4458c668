import { existsSync } from 'node:fs';
import { basename, dirname, extname, join, relative, resolve } from 'node:path';
import { LRUCache } from 'lru-cache';
import { getKey, identityText } from '#libs/json';
import {
  compileFlow,
  type Compilation,
  type FlowDocument,
  type FoundFlow,
  type HandlerDeclaration,
  type NestedDocument,
  type PipelineDocument,
} from '#libs/flow';
import { Refusal } from '#libs/runtime';
import { readText } from './read-text.js';

/** A flow is given as the path of a YAML or JSON file, as an object, or as a builder. */
export type FlowSource = string | NestedDocument | FlowDocument | PipelineDocument | { build(): FlowDocument };

interface Loaded {
  compilation: Compilation;
  text: string;
  /** Each subflow has the way to find it again, and the text that it had. */
  subflows: [find: () => FlowSource | undefined, text: string][];
}

const ENDINGS = ['.yaml', '.yml', '.json'];
const FLOWS_KEPT = 100;

/** Reads flows with their subflows and compiles them, again only when one of them has changed. */
export class FlowLoader {
  readonly #loaded = new LRUCache<string, Loaded>({ max: FLOWS_KEPT });

  constructor(
    private readonly handlers: ReadonlyMap<string, HandlerDeclaration>,
    /** These subflows come before files of the same name. */
    private readonly flows: Readonly<Record<string, FlowSource>>,
  ) {}

  load(flow: FlowSource, unknownHandlers: 'error' | 'warning' = 'error'): Compilation {
    const text = textOf(flow);
    const key = JSON.stringify([unknownHandlers, typeof flow === 'string' ? resolve(flow) : text]);
    const known = this.#loaded.get(key);
    if (known?.text === text && known.subflows.every(isUnchanged)) return known.compilation;

    const subflows: Loaded['subflows'] = [];
    const file = typeof flow === 'string' ? flow : undefined;
    const folders = new Map<string | undefined, string>([[undefined, dirname(file ?? '.')]]);
    const findFlow = (name: string, from: string | undefined): FoundFlow | undefined => {
      const folder = file === undefined && from === undefined ? undefined : folders.get(from);
      const find = (): FlowSource | undefined => getKey(this.flows, name) ?? findFlowFile(folder, name);
      const child = find();
      if (child === undefined) return undefined;
      const childText = textOf(child);
      subflows.push([find, childText]);
      if (typeof child !== 'string') return { key: name, source: documentOf(child) };
      // The key is relative, so that the same files make the same bundle wherever they lie.
      const childKey = getKey(this.flows, name) ? name : relative(folders.get(undefined)!, child);
      folders.set(childKey, dirname(child));
      return { key: childKey, source: childText, file: child };
    };
    const options = {
      name: file && basename(file, extname(file)),
      file,
      handlers: this.handlers,
      unknownHandlers,
      findFlow,
    };
    const compilation = compileFlow(typeof flow === 'string' ? text : documentOf(flow), options);
    if (compilation.ok) this.#loaded.set(key, { compilation, text, subflows });
    return compilation;
  }
}

/** Finds the file in a folder that a subflow's name stands for. */
export function findFlowFile(folder: string | undefined, name: string): string | undefined {
  return folder && ENDINGS.map((ending) => join(folder, name + ending)).find((path) => existsSync(path));
}

function isUnchanged([find, text]: Loaded['subflows'][number]): boolean {
  const source = find();
  return source !== undefined && textOf(source) === text;
}

function documentOf(flow: Exclude<FlowSource, string>): object {
  return 'build' in flow ? flow.build() : flow;
}

function textOf(flow: FlowSource): string {
  if (typeof flow === 'string') return readText(flow, 'unknown_flow');
  try {
    return identityText(documentOf(flow));
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw Refusal.of(
      'syntax',
      `A flow is a file's path, a JSON object or a builder. ${error.message.split('\n', 1)[0]}`,
    );
  }
}
