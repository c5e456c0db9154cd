// A server among several on one PostgreSQL database: it follows, stands for election, and is a host of its own.
import { X509Certificate } from "node:crypto";
import { Agent } from "../../../agent/agent.ts";
import { Uplink } from "../../../agent/uplink.ts";
import type { AdminTokenKeeper } from "../../../api/tokens.ts";
import { Transport } from "../../../client/transport.ts";
import type { Driver } from "../../../drivers/driver.ts";
import { SimulatedDriver } from "../../../drivers/simulated/driver.ts";
import { settleSharedHome } from "../../../reconcile/hosts/home-change.ts";
import { hostNameOfServer } from "../../../reconcile/hosts/server-hosts.ts";
import { ApiError } from "../../../resources/api.ts";
import { SERVER_HOST } from "../../../resources/link.ts";
import { joinToken } from "../../../resources/token.ts";
import { fingerprintOf } from "../../../runtime/fingerprint.ts";
import type { Keyring } from "../../../store/keyring.ts";
import { PostgresDatabase } from "../../../store/postgres/postgres.ts";
import { Election } from "../../../store/shared/election.ts";
import type { Term } from "../../../store/shared/term.ts";
import type { Store } from "../../../store/store.ts";
import { dialHalfOpen } from "../agent.ts";
import type { ServeOptions } from "../command.ts";
import { type Daemon, driversIn } from "../daemon.ts";
import { adminToken } from "../data-folder.ts";
import { HostFile } from "../host-file.ts";
import type { Lead, LeaderParts } from "../leader.ts";
import { advertisedUrl } from "./address.ts";
import { offerCredentials, shareCredentials, sharedTokenKeeper } from "./credentials.ts";
import { Front } from "./front.ts";
import { ServerMemory } from "./memory.ts";
import { simulatedFleetIn } from "./simulated-fleet.ts";

const ENLIST_EVERY_MS = 10_000;

interface Settings {
  options: ServeOptions;
  databaseUrl: string;
  data: string;
  /** That it listens on. */
  host: string;
  keys: Keyring;
}

export class SharedServer {
  readonly front: Front;
  readonly tokenKeeper: AdminTokenKeeper;
  readonly #daemon: Daemon;
  readonly #settings: Settings;
  readonly #database: PostgresDatabase;
  readonly #election: Election;
  readonly #memory: ServerMemory;
  #onDuty: LeaderParts | undefined;
  #servers: string[] = [];

  static async join(daemon: Daemon, settings: Settings): Promise<SharedServer> {
    const { environment, onStop } = daemon;
    const openDatabase = (): PostgresDatabase => new PostgresDatabase(settings.databaseUrl, environment.clock);
    const database = openDatabase();
    const hostFile = new HostFile(settings.data, SERVER_HOST);
    onStop(() => hostFile.close());
    const election = await Election.join(environment, database, settings.keys);
    onStop(() => election.stop());
    await shareCredentials({ ...settings, environment, election, openDatabase });
    return new SharedServer(daemon, settings, database, election, hostFile);
  }

  private constructor(
    daemon: Daemon,
    settings: Settings,
    database: PostgresDatabase,
    election: Election,
    hostFile: HostFile,
  ) {
    this.#daemon = daemon;
    this.#settings = settings;
    this.#database = database;
    this.#election = election;
    this.tokenKeeper = sharedTokenKeeper(daemon.environment, election, settings.data);
    this.front = new Front(daemon.environment, election, () => this.#onDuty !== undefined);
    this.#memory = new ServerMemory(hostFile, election.store.durable);
  }

  get store(): Store {
    return this.#election.store;
  }

  /** Stand-ins that reach the parts of the present term. Routes keep what they are given for the life of the process. */
  get parts(): LeaderParts {
    const standIn = <Name extends keyof LeaderParts>(name: Name): LeaderParts[Name] =>
      new Proxy({} as LeaderParts[Name] & object, {
        get: (_, member) => {
          if (!this.#onDuty) throw new ApiError("ServiceUnavailable", "this server has stopped leading");
          const value = Reflect.get(this.#onDuty[name] as object, member);
          return typeof value === "function" ? value.bind(this.#onDuty[name]) : value;
        },
      });
    return {
      writer: standIn("writer"),
      link: standIn("link"),
      agents: standIn("agents"),
      sync: standIn("sync"),
      alerter: standIn("alerter"),
      backlog: () => this.#onDuty?.backlog?.() ?? 0,
    };
  }

  /** Call it once the server listens at `url`. If this server leads at once, a failure to start doing so rejects. */
  async stand(lead: Lead, url: string, certificate: () => string | undefined): Promise<void> {
    const { options, host } = this.#settings;
    const advertised = advertisedUrl(options.advertise, host, url);
    const fingerprint = (): string | undefined => {
      const pem = certificate();
      return pem && fingerprintOf(new X509Certificate(pem));
    };
    let announced = certificate();
    this.#election.address = { url: advertised, fingerprint: fingerprint() };
    // The other servers pin the leader's key, and a new certificate may have another.
    this.#election.onRound(() => {
      if (certificate() !== announced) this.#election.address = { url: advertised, fingerprint: fingerprint() };
      announced = certificate();
    });
    await this.#enlist(advertised);
    let isFirst = true;
    let started: Promise<void> | undefined;
    await this.#election.stand((term, onEnd) => {
      started = this.#lead(lead, term, onEnd, isFirst);
      return started;
    });
    isFirst = false;
    await started?.catch((error) => {
      if (!(error instanceof ApiError && error.reason === "ServiceUnavailable")) throw error;
    });
    this.front.hasStarted = true;
    const { log } = this.#daemon.environment;
    if (!started) log.info({ leader: this.#election.leader?.address?.url }, "following");
    if (!started && options.restored) log.warn({}, "--restored has no effect, since another server leads");
    await this.#serveOwnHost(url, fingerprint);
  }

  get #name(): string {
    return hostNameOfServer(this.#memory.claim().identity);
  }

  #drivers(): Record<string, Driver> {
    const { data, options, host } = this.#settings;
    return driversIn(data, this.#daemon.environment, options, () => host);
  }

  async #lead(lead: Lead, term: Term, onEnd: Daemon["onStop"], isAtStart: boolean): Promise<void> {
    const { environment } = this.#daemon;
    this.store.write((draft) => settleSharedHome(draft, this.#name, this.#memory.claim().bindings));
    await offerCredentials(environment, this.store, this.#settings);
    const { qemu: _, ...drivers } = this.#drivers();
    const isDefault = this.#settings.options.driver === "simulated";
    drivers.simulated = new SimulatedDriver({ environment, isDefault, journal: simulatedFleetIn(this.store.head) });
    const parts = await lead({ drivers, mandate: term.holds }, onEnd, isAtStart);
    parts.agents.tellOfServers(this.#servers);
    this.#onDuty = parts;
    onEnd(() => {
      this.#onDuty = undefined;
    });
    this.front.lookAgain();
  }

  /** Keeps this server on the list that agents are given, and its copy of that list fresh. */
  async #enlist(url: string): Promise<void> {
    const { clock } = this.#daemon.environment;
    let lastAt = 0;
    const enlist = async (): Promise<void> => {
      lastAt = clock.elapsed();
      this.#servers = await this.#database.enlist(url);
      this.#onDuty?.agents.tellOfServers(this.#servers);
    };
    // The next round reports whatever is wrong with the database.
    const tryTo = (): void => void enlist().catch(() => {});
    this.#database.onNewServer(tryTo);
    await enlist();
    this.#election.onRound(() => {
      // A database that has been away may be an empty one, whose leader waits only for the servers on its list.
      if (this.#election.failure) lastAt = Number.NEGATIVE_INFINITY;
      else if (clock.elapsed() - lastAt >= ENLIST_EVERY_MS) tryTo();
    });
  }

  /** The guests in this server's folder are kept by an ordinary agent, which reaches the leader through this server. */
  async #serveOwnHost(server: string, fingerprint: () => string | undefined): Promise<void> {
    const { environment, onStop } = this.#daemon;
    const agent = new Agent(environment, { qemu: this.#drivers().qemu as Driver });
    onStop(() => agent.stop());
    const uplink = new Uplink(environment, agent, {
      host: this.#name,
      memory: this.#memory,
      dial: async (path) => {
        const pin = fingerprint();
        const token = joinToken(await adminToken(this.#settings.data), pin ? [pin] : []);
        return dialHalfOpen(new Transport({ server, token }), path);
      },
    });
    onStop(() => uplink.stop());
  }
}
