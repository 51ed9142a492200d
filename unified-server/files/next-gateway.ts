import { z } from 'zod';
import { CutoverError, type ErrorCode, errorCodes, messageOf } from '../../core/errors.ts';
import type { Shutdown } from '../../core/shutdown.ts';
import type { CallToolResult } from '../mcp/tool-source.ts';
import { type Bytes, type Content, damaged, digestHeader, fileValueSchema, idOf, Meter, measureOf } from './content.ts';
import { type Far, FILES_KEY, type Slot } from './shipment.ts';

const DELETE_TIMEOUT_MS = 5000;

const uploadedSchema = z.object({ file: fileValueSchema });
const outputsSchema = z.array(z.object({ argument: z.string(), index: z.int(), file: fileValueSchema })).default([]);
const refusalSchema = z.object({
  code: z.enum(Object.keys(errorCodes) as ErrorCode[]),
  message: z.string(),
  hint: z.string(),
});

export interface Remote {
  url: string;
  headers?: Readonly<Record<string, string>>;
  fetch?: (url: URL, init: RequestInit) => Promise<Response>;
}

/** One call's files at another Cutover. They are deleted there when the call ends. */
export class NextGateway implements Far {
  readonly #remote: Remote;
  readonly #signal: AbortSignal;
  readonly #held = new Set<string>();

  constructor(remote: Remote, signal: AbortSignal, cleanUp: Shutdown) {
    this.#remote = remote;
    this.#signal = signal;
    cleanUp.defer(async () => {
      const init = { method: 'DELETE', signal: AbortSignal.timeout(DELETE_TIMEOUT_MS) };
      // What cannot be deleted now expires there.
      await Promise.allSettled([...this.#held].map((uri) => this.#fetch(this.#urlOf(uri), init)));
    });
  }

  async input(content: Content): Promise<string> {
    const url = this.#urlOf();
    url.searchParams.set('name', content.name);
    const meter = new Meter(content);
    // A sender whose file is refused halfway would otherwise go on to its end.
    const ended = new AbortController();
    const signal = AbortSignal.any([this.#signal, ended.signal]);
    const body = meter.pass(await content.open(), () => signal.throwIfAborted());
    const headers = {
      'content-type': 'application/octet-stream',
      ...(content.sha256 && { 'content-digest': digestHeader(content.sha256) }),
    };
    try {
      const response = await this.#fetch(url, { method: 'POST', headers, body, duplex: 'half', signal });
      const { file } = understood(uploadedSchema, await response.json().catch(() => undefined));
      this.#held.add(file.uri);
      if (file.digest.value !== meter.measure.sha256) throw damaged();
      return file.uri;
    } finally {
      ended.abort();
      await body.return(undefined);
    }
  }

  async output(_: Slot, name: string): Promise<string> {
    return name;
  }

  async written(slot: Slot, result: CallToolResult): ReturnType<Far['written']> {
    const outputs = understood(outputsSchema, result._meta?.[FILES_KEY]);
    for (const { file } of outputs) this.#held.add(file.uri);
    const file = outputs.find(({ argument, index }) => argument === slot.argument && index === slot.index)?.file;
    return (
      file && {
        called: file.uri,
        content: { name: file.name, ...measureOf(file), open: async () => this.#read(file.uri) },
      }
    );
  }

  async *#read(uri: string): Bytes {
    const response = await this.#fetch(this.#urlOf(uri), { signal: this.#signal });
    try {
      yield* response.body ?? [];
    } catch (thrown) {
      throw unreachable(thrown);
    }
  }

  #urlOf(uri?: string): URL {
    const url = new URL(this.#remote.url);
    url.pathname = url.pathname.replace(/\/?$/, uri ? `/files/${idOf(uri)}` : '/files');
    return url;
  }

  async #fetch(url: URL, init: RequestInit): Promise<Response> {
    const headers = { ...this.#remote.headers, ...(init.headers as Record<string, string>) };
    // Unless redirects are refused, `fetch` keeps a copy of the whole body in case it meets one.
    const response = await (this.#remote.fetch ?? fetch)(url, { ...init, headers, redirect: 'error' }).catch(
      (thrown) => {
        throw unreachable(thrown);
      },
    );
    if (response.ok) return response;
    const refusal = refusalSchema.safeParse(await response.json().catch(() => undefined)).data;
    if (refusal) throw new CutoverError(refusal.code, refusal.message, refusal.hint);
    throw unreachable(`it answered ${response.status}`);
  }
}

function understood<Value>(schema: z.ZodType<Value>, answer: unknown): Value {
  const parsed = schema.safeParse(answer);
  if (parsed.success) return parsed.data;
  throw unreachable("its answer is not a Cutover's");
}

function unreachable(thrown: unknown): CutoverError {
  const cause = thrown instanceof TypeError && thrown.cause ? thrown.cause : thrown;
  if (cause instanceof CutoverError) return cause;
  const hint = "Check the credentials, and that proxies pass the endpoint's `/files` and bodies of this size.";
  return new CutoverError('unavailable', `Cannot relay a file with the next gateway: ${messageOf(cause)}.`, hint);
}
