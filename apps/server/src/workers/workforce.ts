import { randomBytes, timingSafeEqual } from 'node:crypto';
import { StoreError } from '#libs/event-store';
import type { HandlerDeclaration } from '#libs/flow';
import { Broker, Roster, Workers, type BrokerView, type RosterEvent } from '#libs/handlers';
import { Refusal, unwantedCalls, type Runtime, type Streams } from '#libs/runtime';
import type { Infrastructure } from '../core/infrastructure.js';
import type { Log } from '../core/log.js';
import { askBroker, linkToBroker, type Ticking } from './broker-link.js';
import { StoredRoster, type Term } from './stored-roster.js';

export interface WorkforceOptions {
  organisation: string;
  store: Streams;
  infrastructure: Pick<Infrastructure, 'presence' | 'assignment'>;
  log: Log;
  heartbeatSeconds: number;
  /** Gives the address at which other servers reach this one, once it listens. */
  url(): string | undefined;
  runtime(): Runtime;
  onDeclared(name: string, declaration: HandlerDeclaration): void;
}

/** This server's turn as the broker, with the connections that end when the turn does. */
export interface Office {
  term: Term;
  broker: Broker;
  connections: Set<Ticking>;
}

/**
 * One organisation's workers, as one server sees them. One server at a time is their broker: the first that needs one, for
 * as long as it lives. The others send it their steps, and pass on the workers that connect to them.
 */
export class Workforce {
  readonly workers: Workers;
  readonly #stored: StoredRoster;
  #office: Office | undefined;
  #link: (Ticking & { term: Term }) | undefined;
  #finding: Promise<void> | undefined;
  #trouble = '';
  #isClosed = false;

  constructor(private readonly options: WorkforceOptions) {
    const roster = new Roster((name, declaration) => options.onDeclared(name, declaration));
    this.#stored = new StoredRoster(options.store, roster);
    this.workers = new Workers(roster, true, () => this.#attachSoon());
  }

  get office(): Office | undefined {
    return this.#office;
  }

  /** Gives the office to another server that shows the id of its term. */
  async officeFor(authorization = ''): Promise<Office | undefined> {
    // Others may hear of a claim before it has opened its office.
    await this.#finding;
    const [given, wanted] = [Buffer.from(authorization), Buffer.from(`Bearer ${this.#office?.term.id}`)];
    return given.length === wanted.length && timingSafeEqual(given, wanted) ? this.#office : undefined;
  }

  /** Says what the workers are doing, which only their broker knows. */
  async view(): Promise<BrokerView> {
    await this.refresh();
    if (this.workers.roster.sessions.size === 0) return { workers: [], waiting: [] };
    const term = await this.findBroker();
    if (this.#office) return this.#office.broker.view;
    if (!term) throw noBroker();
    return askBroker(term, this.options.organisation).catch((error: Error) => {
      this.warnOfBroker(term, error);
      throw noBroker();
    });
  }

  /** Takes in what other servers have stored. */
  readonly refresh = async (): Promise<void> => {
    await this.#stored.sync();
    this.#leaveEndedTerm();
  };

  /** Gives the present term, which is this server's own if there was no living broker. */
  async findBroker(): Promise<Term | undefined> {
    if (!this.#office) await (this.#finding ??= this.#claimIfVacant().finally(() => (this.#finding = undefined)));
    return this.#stored.term;
  }

  tick(): void {
    this.#office?.broker.tick();
    for (const connection of this.#office?.connections ?? []) connection.tick();
    this.#link?.tick();
    if (this.workers.hasSteps) this.#attachSoon();
  }

  /** Leaves the place to another server at once. The steps go on where they are. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#finding?.catch(() => {});
    const term = this.#office?.term;
    this.#link?.close();
    this.#closeOffice();
    if (term) await this.#stored.append({ type: 'broker_changed', after: term.id }).catch(this.warn);
  }

  readonly warn = (err: unknown): void => {
    const { log, organisation } = this.options;
    if (String(err) !== this.#trouble && !this.#isClosed) log.warn({ err, organisation }, 'Cannot reach the workers.');
    this.#trouble = String(err);
  };

  /** Says why the broker on another server cannot be reached. */
  warnOfBroker({ url }: Term, { message }: Error): void {
    const advice = 'If that server is up, give it an EDDY_ADVERTISED_URL that this one can reach.';
    this.warn(new Error(`The server that hands out their steps does not answer at ${url} (${message}). ${advice}`));
  }

  #attachSoon(): void {
    if (this.#office || this.#isClosed || (this.#link && this.#isAlive(this.#link.term.owner))) return;
    this.findBroker().then((term) => {
      if (!term || this.#office || this.#link || this.#isClosed) return;
      const link = linkToBroker(term, this.options.organisation, this.workers, (error) => {
        this.#link = undefined;
        if (error) this.warnOfBroker(term, error);
      });
      this.#link = { ...link, term };
    }, this.warn);
  }

  async #claimIfVacant(): Promise<void> {
    await this.refresh();
    const [owner, url] = [this.options.infrastructure.presence.enter(), this.options.url()];
    const former = this.#stored.term;
    // A term of this server's own with no office is one whose claim was stored without an answer.
    const isTaken = former && former.owner !== owner && this.#isAlive(former.owner);
    if (isTaken || url === undefined || this.#isClosed || !this.#isAlive(owner)) return;
    const term = { id: randomBytes(32).toString('base64url'), owner, url };
    await this.#stored.append({ type: 'broker_changed', after: former?.id ?? null, term });
    this.#leaveEndedTerm();
    if (this.#stored.term?.id === term.id) this.#openOffice(term);
  }

  #isAlive(owner: string): boolean {
    const { presence, assignment } = this.options.infrastructure;
    return assignment ? assignment.isMember(owner) : presence.isAlive(owner);
  }

  #leaveEndedTerm(): void {
    const id = this.#stored.term?.id;
    if (this.#office && this.#office.term.id !== id) this.#closeOffice();
    if (this.#link && this.#link.term.id !== id) this.#link.close();
  }

  #openOffice(term: Term): void {
    const { log, organisation, heartbeatSeconds } = this.options;
    const broker = new Broker({
      roster: this.workers.roster,
      heartbeatSeconds,
      record: (event) => this.#record(term, event),
      findUnwanted: (ids) => unwantedCalls(this.options.runtime(), ids),
      onSession: (what, { name, steps }) => {
        const about = { organisation, worker: name, steps };
        if (what === 'lost') log.warn(about, 'A worker is lost. Its steps count as interrupted.');
        else log.info(about, `A worker has ${what}.`);
      },
      onError: this.warn,
    });
    const owner = { tell: this.workers.hear };
    this.#office = { term, broker, connections: new Set() };
    this.workers.attach((order) => broker.order(owner, order));
  }

  #closeOffice(): void {
    const office = this.#office;
    if (!office) return;
    this.#office = undefined;
    this.workers.detach();
    office.broker.close();
    for (const connection of office.connections) connection.close();
  }

  async #record(term: Term, event: RosterEvent): Promise<void> {
    await this.#stored.append({ ...event, during: term.id });
    this.#leaveEndedTerm();
    if (this.#stored.term?.id !== term.id) throw new StoreError('Another server hands out the steps now.', true);
  }
}

export function noBroker(): Refusal {
  return Refusal.of('no_broker', 'No server can hand out steps just now.');
}
