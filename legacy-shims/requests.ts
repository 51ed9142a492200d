import { CutoverError } from '../core/errors.ts';
import { isObject } from '../core/json.ts';
import { type Answer, failure, type OtherRequest, type Tool } from '../unified-server/mcp/tool-source.ts';

export type OtherAnswer = Answer<Record<string, unknown>>;

/** JSON-RPC's codes. The SDK has them too, but every command loads the presets, and few need the SDK. */
export const RpcError = { methodNotFound: -32601, invalidParams: -32602, internal: -32603 };

export const RESOURCE_READ = 'resources/read';

/** The log has a read of a resource as a call to a tool of this name, and parity checks and compares it as one. */
export const resourceReadTool: Tool = {
  name: RESOURCE_READ,
  inputSchema: { type: 'object', properties: { uri: { type: 'string' } }, required: ['uri'] },
  annotations: { readOnlyHint: true },
};

export function notOffered({ method }: OtherRequest): OtherAnswer {
  return {
    ...failure(new CutoverError('unknown_tool', `${method} is not offered here.`, 'Call a tool instead.')),
    protocolError: { code: RpcError.methodNotFound, message: 'Method not found' },
  };
}

/** A resource as a tool's answer: its text, then all else that was said about it. */
export function asToolAnswer(answer: OtherAnswer, comparable: (text: string) => string): Answer {
  const [first, ...others] = Array.isArray(answer.result.contents) ? answer.result.contents : [];
  if (!isObject(first) || typeof first.text !== 'string') return answer as Answer;
  const texts = [comparable(first.text), JSON.stringify([first.uri, first.mimeType, ...others])];
  return { ...answer, result: { content: texts.map((text) => ({ type: 'text', text })) } };
}
