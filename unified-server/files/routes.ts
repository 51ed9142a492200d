import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { CutoverError, cancelled, toCutoverError } from '../../core/errors.ts';
import type { EventLog } from '../../streams/event-log.ts';
import type { BodyOf } from '../../streams/events.ts';
import { headerOf, sendJson } from '../mcp/http-messages.ts';
import type { Admitted, Below } from '../mcp/http-server.ts';
import { statuses } from '../rest/statuses.ts';
import { digestHeader, Meter, measureOf, sha256In, URI_PREFIX } from './content.ts';
import { diskError } from './disk.ts';
import type { FileStore } from './store.ts';

/** A transfer may take any time, as long as bytes move. */
const STALL_MS = 5 * 60_000;

type FileEvent = BodyOf<'file'>;
type Recording = (about: Pick<FileEvent, 'uri' | 'size' | 'sha256'>, error?: CutoverError) => Promise<void>;

/** `POST files?name=NAME`, `GET files/ID` and `DELETE files/ID`, below an endpoint. */
export function fileRoutes(store: FileStore, log: EventLog): Below {
  const withoutDeadline = deadlineLifter();

  async function upload(request: IncomingMessage, response: ServerResponse, owner: string, record: Recording) {
    const length = headerOf(request, 'content-length');
    const { file, expiresAt } = await store.put(owner, {
      name: new URLSearchParams(request.url?.replace(/^[^?]*/, '')).get('name') ?? '',
      size: length === undefined ? undefined : Number(length),
      sha256: sha256In(headerOf(request, 'content-digest')),
      // A refusal halfway must still reach the sender.
      open: async () => request.iterator({ destroyOnReturn: false }),
    });
    await record({ uri: file.uri, ...measureOf(file) }).catch(async (error) => {
      // What cannot be removed now expires.
      await store.remove(owner, file.uri).catch(() => {});
      throw error;
    });
    sendJson(response, 201, { file, expiresAt: new Date(expiresAt).toISOString() });
  }

  async function download(response: ServerResponse, owner: string, uri: string, record: Recording) {
    const content = await store.get(owner, uri);
    const { name, size, sha256 } = content;
    await record({ uri, size, sha256 });
    response.writeHead(200, {
      'content-type': 'application/octet-stream',
      'content-digest': digestHeader(sha256),
      'content-disposition': `attachment; filename*=UTF-8''${escaped(name)}`,
      'cache-control': 'no-store',
    });
    // Without a Content-Length, a file that was damaged on our disk ends as a broken transfer for any client.
    await pipeline(new Meter(content).pass(await content.open()), response);
  }

  return async (request, response, { endpoint, principal, address, rest }: Admitted) => {
    const owner = principal.name;
    const uri = rest.join('/') ? URI_PREFIX + rest.join('/').slice(0, 64) : undefined;
    const action = actionOf(request.method, uri);
    if (!action) {
      const hint = 'Use POST files?name=NAME, GET files/ID or DELETE files/ID.';
      const error = new CutoverError('invalid_arguments', 'This method is not served here.', hint);
      return sendJson(response, 405, error, { allow: uri ? 'GET, DELETE' : 'POST' });
    }
    const record: Recording = (about, error) =>
      log.append({
        type: 'file',
        action,
        caller: owner,
        address,
        endpoint,
        ...about,
        outcome: error?.outcome ?? 'ok',
        code: error?.code,
      });
    response.setTimeout(STALL_MS, () => response.destroy());
    try {
      log.assertWritable();
      if (!uri) return await withoutDeadline(request, () => upload(request, response, owner, record));
      if (action === 'download') return await download(response, owner, uri, record);
      await store.remove(owner, uri);
      await record({ uri });
      response.writeHead(204).end();
    } catch (thrown) {
      const hungUp = request.socket.destroyed && !(thrown instanceof CutoverError);
      const error = hungUp ? cancelled() : toCutoverError(diskError(thrown));
      if (error.code !== 'log_unavailable') await record({ uri }, error);
      if (response.headersSent) return void response.destroy();
      request.resume();
      sendJson(response, statuses[error.code], error);
    }
  };
}

/** RFC 8187 allows four characters fewer than `encodeURIComponent` leaves. */
function escaped(name: string): string {
  return encodeURIComponent(name).replace(/['()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
}

function actionOf(method: string | undefined, uri: string | undefined): FileEvent['action'] | undefined {
  if (!uri) return method === 'POST' ? 'upload' : undefined;
  return method === 'GET' ? 'download' : method === 'DELETE' ? 'delete' : undefined;
}

/** Node ends a request that has not arrived whole in five minutes. That is set for a server, never for one request. */
function deadlineLifter(): (request: IncomingMessage, work: () => Promise<void>) => Promise<void> {
  const lifted = new Map<Server, { uploads: number; deadline: number }>();
  return async (request, work) => {
    const { server } = request.socket as Socket & { server: Server };
    const state = lifted.get(server) ?? { uploads: 0, deadline: server.requestTimeout };
    lifted.set(server, state);
    state.uploads++;
    server.requestTimeout = 0;
    try {
      await work();
    } finally {
      if (--state.uploads === 0) server.requestTimeout = state.deadline;
    }
  };
}
