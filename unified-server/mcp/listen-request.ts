import { ProtocolErrorCode, SUBSCRIPTION_ID_META_KEY } from '@modelcontextprotocol/server';
import { isObject } from '../../core/json.ts';
import { errorResponse } from './message.ts';
import { malformed } from './request-subject.ts';
import { MAX_SUBSCRIPTIONS, Session } from './session.ts';
import type { Caller, Notice, ToolSource } from './tool-source.ts';
import type { Message } from './wire.ts';

export const LIST_CHANGES = ['tools', 'prompts', 'resources'].map((kind) => ({
  kind,
  filter: `${kind}ListChanged`,
  method: `notifications/${kind}/list_changed`,
}));

/** Serves a 2026 `subscriptions/listen`, until `signal` is aborted. Gives the answer that ends it. */
export async function serveListen(
  source: ToolSource,
  { id, params }: Message,
  context: Caller & { signal: AbortSignal },
  send: (message: Message) => void,
): Promise<Message> {
  const asked = params?.notifications;
  const uris = isObject(asked) ? (asked.resourceSubscriptions ?? []) : undefined;
  if (
    !isObject(asked) ||
    !Array.isArray(uris) ||
    uris.length > MAX_SUBSCRIPTIONS ||
    uris.some((uri) => typeof uri !== 'string')
  ) {
    const reason = `\`notifications\` must be a filter, with at most ${MAX_SUBSCRIPTIONS} resources, each named by its URI.`;
    return errorResponse(ProtocolErrorCode.InvalidParams, reason, id);
  }
  const _meta = { [SUBSCRIPTION_ID_META_KEY]: id };
  const tell = ({ method, params }: Notice): void =>
    send({ jsonrpc: '2.0', method, params: { ...params, _meta: { ...(params?._meta as object), ..._meta } } });

  const session = new Session();
  const subscribe = async (uri: string): Promise<string[]> => {
    const request = { method: 'resources/subscribe', params: { uri } };
    let held: AbortSignal;
    try {
      held = session.subscribe(uri);
    } catch (thrown) {
      await source.refused?.(request, context, malformed(thrown));
      return [];
    }
    const answer = await source.request?.(request, { ...context, held });
    if (answer?.outcome === 'ok') return [uri];
    session.unsubscribe(uri);
    return [];
  };
  const granted = (await Promise.all(uris.map(subscribe))).flat();
  const changes = source.listen ? LIST_CHANGES.filter(({ filter }) => asked[filter] === true) : [];
  const notifications = {
    ...Object.fromEntries(changes.map(({ filter }) => [filter, true])),
    resourceSubscriptions: granted.length > 0 ? granted : undefined,
  };
  tell({ method: 'notifications/subscriptions/acknowledged', params: { notifications } });

  const wanted = ['notifications/resources/updated', ...changes.map(({ method }) => method)];
  const stop = session.listen(source, context.principal, (notice) => wanted.includes(notice.method) && tell(notice));
  if (changes.length + granted.length > 0 && !context.signal.aborted)
    await new Promise((ended) => context.signal.addEventListener('abort', ended));
  stop();
  session.end();
  return { jsonrpc: '2.0', id, result: { resultType: 'complete', _meta } };
}
