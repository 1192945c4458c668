import type { Agent, buildConnector } from 'undici';

/** This is half of the open files that many systems allow a process. */
export const HTTP_CONNECTIONS_MAX = 512;

/**
 * Keeps an agent's sockets within a number, the idle ones included. Undici bounds them only for each origin, and closes an
 * idle one only with its agent. So when a request finds no room, the agent is replaced, and the old one finishes its requests.
 */
export class BoundedAgent {
  #agent: Agent | undefined;
  #open = 0;
  readonly #waiting: (() => void)[] = [];

  constructor(
    private readonly make: (connect: buildConnector.connector) => Agent,
    private readonly connect: buildConnector.connector,
    private readonly socketsMax: number,
  ) {}

  get current(): Agent {
    return (this.#agent ??= this.make(this.#connectInTurn));
  }

  readonly #connectInTurn: buildConnector.connector = (target, done) => {
    const connect = (): void =>
      this.connect(target, (...result) => {
        if (result[1]) result[1].once('close', this.#passOn);
        else queueMicrotask(this.#passOn);
        done(...result);
      });
    if (this.#open < this.socketsMax) {
      this.#open += 1;
      return connect();
    }
    this.#waiting.push(connect);
    const retired = this.#agent;
    this.#agent = undefined;
    // The agent is still dispatching the request that needs this socket.
    queueMicrotask(() => void retired?.close().catch(() => {}));
  };

  readonly #passOn = (): void => {
    const next = this.#waiting.shift();
    if (next) next();
    else this.#open -= 1;
  };
}
