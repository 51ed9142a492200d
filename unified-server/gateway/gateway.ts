import { hostname } from 'node:os';
import { CutoverError } from '../../core/errors.ts';
import { canonicalJson } from '../../core/json.ts';
import type { Logger } from '../../core/logger.ts';
import { type Principal, ROOT_ENDPOINT } from '../access/principal.ts';
import type { GatewayFiles } from '../files/gateway-files.ts';
import type { Notice, ToolSource } from '../mcp/tool-source.ts';
import { BuiltIn } from './built-in.ts';
import {
  BUILT_IN,
  builtInNames,
  type EndpointConfig,
  type GatewayConfig,
  namespaceOf,
  type ProfileConfig,
  prefixOf,
} from './config.ts';
import { Endpoint } from './endpoint.ts';
import { hopOf } from './hops.ts';
import { Listeners } from './listeners.ts';
import { loadMiddleware, type Middleware } from './middleware.ts';
import type { Provider } from './provider.ts';
import { Server } from './server.ts';
import { exclusionsOf, strayExcludes } from './stray-excludes.ts';
import type { Switches } from './switches.ts';
import type { Path } from './table.ts';
import { View } from './view.ts';
import { Watches } from './watches.ts';

const ROOT: EndpointConfig = { namespaces: [BUILT_IN] };
const MAX_VIEWS = 1000;

interface GatewayOptions {
  /** The same for every process of one deployment, and for no other. */
  id: string;
  baseDir: string;
  builtIn: ToolSource;
  switches: Switches;
  files: GatewayFiles;
  logger: Logger;
}

/** Servers, namespaces, endpoints and profiles, by a configuration that can be replaced while calls run. */
export class Gateway {
  readonly switches: Switches;
  readonly #options: GatewayOptions;
  readonly #builtIn: ReadonlyMap<string, Provider>;
  readonly #listeners = new Listeners((endpoint, principal) => this.#viewOf(endpoint, principal));
  readonly #watches = new Watches((endpoint, principal) => this.#viewOf(endpoint, principal));
  readonly #retiring = new Set<Server>();
  /** What has been logged about this configuration. */
  readonly #warned = new Set<string>();
  #config: GatewayConfig = { servers: new Map(), namespaces: new Map(), endpoints: new Map(), profiles: new Map() };
  #name = hostname();
  #servers = new Map<string, Server>();
  #middleware = new Map<string, { written: string; layers: Middleware[] }>();
  #views = new Map<string, View>();
  #off: ReadonlySet<string> | undefined;

  constructor(options: GatewayOptions) {
    this.switches = options.switches;
    this.#options = options;
    this.#builtIn = new Map(builtInNames.map((name) => [name, new BuiltIn(name, options.builtIn)]));
  }

  get config(): GatewayConfig {
    return this.#config;
  }

  get servers(): ReadonlyMap<string, Server> {
    return this.#servers;
  }

  /** Changes nothing if it throws. A server whose entry is the same keeps its connection, and a namespace its rate limits. */
  async configure(config: GatewayConfig): Promise<void> {
    const { baseDir, files, logger } = this.#options;
    const middleware = new Map(this.#middleware);
    for (const [name, namespace] of config.namespaces) {
      const written = canonicalJson(namespace.middleware);
      if (middleware.get(name)?.written === written) continue;
      middleware.set(name, {
        written,
        layers: await Promise.all(namespace.middleware.map((entry) => loadMiddleware(entry, baseDir))),
      });
    }

    const events = {
      changed: () => this.#listeners.announceChanges(),
      noticed: (link: Provider, notice: Notice) => this.#listeners.pass(link, notice),
    };
    const earlier = this.#servers;
    this.#servers = new Map(
      [...config.servers].map(([name, entry]) => {
        const known = earlier.get(name);
        const isSame = known && canonicalJson(known.config) === canonicalJson(entry);
        return [name, isSame ? known : new Server(name, entry, { baseDir, files, logger, ...events })];
      }),
    );
    for (const [name, server] of earlier) {
      if (this.#servers.get(name) === server) continue;
      this.#retiring.add(server);
      void server.retire().finally(() => this.#retiring.delete(server));
    }
    this.#config = config;
    this.#name = config.name ?? hostname();
    this.#middleware = middleware;
    this.#warned.clear();
    this.#views.clear();
    this.#listeners.announceChanges();
    this.#watches.renew();
  }

  /** It follows every later configuration. */
  endpoint(name: string): ToolSource {
    const endpoint = new Endpoint({
      hop: () => this.#hop(name),
      viewFor: (principal) => this.viewFor(name, principal),
      middleware: () => this.#middleware,
      listen: (principal, listener) => this.#listeners.add(name, principal, listener),
      subscribed: (watch) => this.#watches.add(name, watch),
    });
    const isDynamic = (principal: Principal): boolean =>
      (this.#profileOf(principal)?.exposure ?? this.#config.endpoints.get(name)?.exposure) === 'dynamic';
    const dynamic = () => import('./dynamic.ts');
    const tools: ToolSource = {
      listTools: async (context) =>
        isDynamic(context.principal) ? (await dynamic()).dynamicTools : endpoint.listTools(context),
      callTool: (call, context) =>
        isDynamic(context.principal)
          ? dynamic().then(({ callDynamically }) => callDynamically(endpoint, call, context))
          : endpoint.callTool(call, context),
    };
    return name === ROOT_ENDPOINT
      ? tools
      : { ...tools, request: endpoint.request.bind(endpoint), listen: endpoint.listen.bind(endpoint) };
  }

  viewFor(endpoint: string, principal: Principal): View {
    const off = this.switches.off();
    if (off !== this.#off || this.#views.size > MAX_VIEWS) this.#views.clear();
    this.#off = off;
    const key = `${endpoint}\n${principal.profile ?? ''}\n${principal.name}`;
    const known = this.#views.get(key);
    if (known && ![...known.providers.values()].some((provider) => provider.closed)) return known;

    const profile = this.#profileOf(principal);
    const paths = this.#pathsOf(endpoint, profile, off);
    const closed = this.#pathsOf(endpoint, undefined, new Set()).filter(
      ({ namespace }) => !paths.some((path) => path.namespace === namespace),
    );
    const providers = new Map(paths.map(({ server }) => [server, this.providerOf(server, principal)]));
    const config = this.#config;
    const exclusions = exclusionsOf(config, paths, principal.profile);
    const view = new View({ paths, closed, profile, off, hop: this.#hop(endpoint) }, providers, () => {
      for (const exclusion of exclusions) this.#warnOnce(strayExcludes(config, exclusion, providers));
    });
    this.#views.set(key, view);
    return view;
  }

  providerOf(server: string, principal: Principal): Provider {
    return this.#builtIn.get(server) ?? (this.#servers.get(server) as Server).linkFor(principal);
  }

  async close(): Promise<void> {
    this.#listeners.close();
    this.#watches.close();
    await Promise.all([...this.#servers.values(), ...this.#retiring].map((server) => server.close()));
  }

  /** Nothing for a caller who is refused, as one whose profile is gone. */
  #viewOf(endpoint: string, principal: Principal): View | undefined {
    try {
      return this.viewFor(endpoint, principal);
    } catch {
      return undefined;
    }
  }

  #pathsOf(endpoint: string, profile: ProfileConfig | undefined, off: ReadonlySet<string>): Path[] {
    const config = this.#config;
    const { namespaces = [] } = (endpoint === ROOT_ENDPOINT ? ROOT : config.endpoints.get(endpoint)) ?? {};
    // `postgres` is its groups, so that a profile or a switch can name either.
    const groupsOf = (name: string): string[] => (name === BUILT_IN ? builtInNames.slice(1) : [name]);
    const allowed = profile?.namespaces?.flatMap(groupsOf);
    const isOn = (kind: string, name: string): boolean =>
      !off.has(`${kind}/${name}`) && !(builtInNames.includes(name) && off.has(`${kind}/${BUILT_IN}`));
    return namespaces.flatMap(groupsOf).flatMap((namespace) => {
      const settings = namespaceOf(config, namespace);
      if (!settings.enabled || !isOn('namespace', namespace) || allowed?.includes(namespace) === false) return [];
      const reached = builtInNames.every((name) => isOn('server', name))
        ? settings.servers
        : settings.servers.flatMap(groupsOf);
      const servers = reached.filter(
        (server) => config.servers.get(server)?.enabled !== false && isOn('server', server),
      );
      return servers.map((server) => ({ namespace, settings, server, prefix: prefixOf(config, server) }));
    });
  }

  #profileOf({ profile }: Principal): ProfileConfig | undefined {
    const found = profile === undefined ? undefined : this.#config.profiles.get(profile);
    if (found || profile === undefined) return found;
    // Without its profile, the token would see more than it was meant to.
    throw new CutoverError(
      'forbidden',
      `This token's profile, "${profile}", is not configured.`,
      'Add it under `profiles` again.',
    );
  }

  #warnOnce(messages: string[]): void {
    for (const message of messages) {
      if (!this.#warned.has(message)) this.#options.logger.warn({ hint: 'Correct or remove that name.' }, message);
      this.#warned.add(message);
    }
  }

  #hop(endpoint: string): string {
    return hopOf({ name: this.#name, id: this.#options.id }, endpoint);
  }
}
