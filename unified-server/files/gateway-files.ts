import { join, resolve } from 'node:path';
import type { Clock } from '../../core/clock.ts';
import { CutoverError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import type { NatsConfig } from '../../streams/nats-config.ts';
import { openObjectStorage } from '../../streams/object-open.ts';
import {
  type Answer,
  type CallContext,
  failure,
  type Tool,
  type ToolCall,
  type ToolSource,
} from '../mcp/tool-source.ts';
import type { Address, Upstream } from '../mcp/upstream.ts';
import { Allowance } from './allowance.ts';
import { CallFolder } from './call-folder.ts';
import type { Quotas, ServerFiles } from './config.ts';
import { fileName, URI_PREFIX } from './content.ts';
import { ListedMarks } from './listed-marks.ts';
import { declaredMarks, type Marks, marked, marksOf, misdeclared } from './marks.ts';
import { NextGateway, type Remote } from './next-gateway.ts';
import { Relay } from './relay.ts';
import { removeLeftovers } from './scratch.ts';
import type { Near } from './shipment.ts';
import { DiskStorage } from './storage.ts';
import { FileStore } from './store.ts';

/** An upstream, or what stands in front of one. It lists for every caller at once. */
export type Front = Omit<ToolSource, 'listTools'> & Pick<Upstream, 'listTools'>;

interface FilesOptions {
  quotas: Quotas;
  /** With it, callers' files are in its object store. */
  nats?: NatsConfig;
  dataDir: string;
  baseDir: string;
  clock: Clock;
  logger: Logger;
}

interface Handling {
  /** Throws where the declarations do not fit the list. */
  publish(tools: Tool[]): Tool[];
  call(call: ToolCall, context: CallContext): Promise<Answer>;
}

/** A gateway's part in the relay: its callers' files, and what takes them to each server. */
export class GatewayFiles {
  readonly store: FileStore;
  readonly #options: FilesOptions;
  readonly #folder: string;
  /** For the copies that running calls have, which one file passed many times would otherwise multiply without end. */
  readonly #copies: Allowance;

  constructor(options: FilesOptions) {
    const { quotas, nats, dataDir, clock, logger } = options;
    this.#options = options;
    this.#folder = join(dataDir, 'files');
    this.#copies = new Allowance(quotas);
    const storage = nats ? openObjectStorage(nats, clock, logger) : new DiskStorage(this.#folder, logger);
    this.store = new FileStore(storage, quotas, clock);
    this.#tidy(this.#folder);
  }

  inFrontOf(upstream: Upstream, address: Address, { files = {}, filesDir }: ServerFiles): Front {
    const declared = new Map(Object.entries(files).map(([tool, entry]) => [tool, declaredMarks(entry)]));
    const { publish, call } =
      'url' in address ? this.#remote(upstream, address, declared) : this.#local(upstream, declared, filesDir);
    // A misspelt name would leave the real argument open to any path of this machine, so nothing runs meanwhile.
    let problem: unknown;
    return {
      async listTools(context) {
        const tools = await upstream.listTools(context);
        try {
          const missing = [...declared.keys()].find((name) => !tools.some((tool) => tool.name === name));
          if (missing) throw misdeclared(`\`files\` names the tool "${missing}", which the server does not have.`);
          problem = undefined;
          return publish(tools);
        } catch (error) {
          problem = error;
          throw error;
        }
      },
      callTool: async (given, context) => (problem ? failure(problem) : call(given, context)),
      request: upstream.request.bind(upstream),
    };
  }

  close(): Promise<void> {
    return this.store.close();
  }

  #local(upstream: Upstream, declared: ReadonlyMap<string, Marks>, filesDir: string | undefined): Handling {
    const parent = filesDir === undefined ? this.#folder : resolve(this.#options.baseDir, filesDir);
    if (filesDir !== undefined) this.#tidy(parent);
    const relay = new Relay();
    return {
      publish: (tools) => tools.map((tool) => marked(tool, declared.get(tool.name) ?? new Map())),
      call: (call, context) => {
        const marks = declared.get(call.tool);
        if (!marks) return upstream.callTool(call, context);
        const { principal } = context;
        return relay.call(call, marks, context, {
          near: this.#filesOf(principal.name),
          far: (signal, cleanUp) => new CallFolder(parent, () => this.#copies.claim(principal.name), signal, cleanUp),
          send: (passed, given) => upstream.callTool(passed, given),
        });
      },
    };
  }

  #remote(upstream: Upstream, remote: Remote, declared: ReadonlyMap<string, Marks>): Handling {
    const listed = new ListedMarks(upstream);
    return {
      publish(tools) {
        for (const tool of tools) {
          for (const [name, direction] of declared.get(tool.name) ?? []) {
            if (marksOf(tool).get(name) === direction) continue;
            throw misdeclared(
              `A file cannot reach "${name}" of ${tool.name}: a server with a \`url\` must be a Cutover that declares it.`,
            );
          }
        }
        listed.learn(tools);
        return tools;
      },
      call: (call, context) =>
        listed.call(call, context, {
          near: this.#filesOf(context.principal.name),
          far: (signal, cleanUp) => new NextGateway(remote, signal, cleanUp),
        }),
    };
  }

  /** Only this gateway's own URIs are taken, so callers that share the next hop's token cannot name each other's. */
  #filesOf(owner: string): Near {
    return {
      input: async (given) => {
        if (given.startsWith(URI_PREFIX)) return this.store.get(owner, given);
        throw new CutoverError(
          'invalid_arguments',
          `${JSON.stringify(given.slice(0, 200))} is not the URI of an uploaded file. A path is refused here.`,
          'Connect through `cutover connect URL --allow DIR`, which uploads local files.',
        );
      },
      output: async (given) => ({
        name: fileName(given),
        save: async (content) => (await this.store.put(owner, content)).file,
      }),
    };
  }

  #tidy(parent: string): void {
    removeLeftovers(parent).catch((err) => this.#options.logger.warn({ err }, 'Old files cannot be removed'));
  }
}
