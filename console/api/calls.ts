import { z } from 'zod';
import { isObject } from '../../core/json.ts';
import { shortened } from '../../core/words.ts';
import type { EventOf, LogEvent } from '../../streams/events.ts';
import { isGranted, type Principal } from '../../unified-server/access/principal.ts';
import { type Found, searchBack, timeAllowance } from '../log-search.ts';
import { type ApiRequest, inputOf } from './request.ts';

const PAGE = 50;
const MAX_ARGUMENTS_LENGTH = 4000;

type Call = EventOf<'call'>;

export interface CallRow
  extends Pick<Call, 'id' | 'at' | 'caller' | 'client' | 'tool' | 'product' | 'instance' | 'outcome' | 'code' | 'ms'> {
  side?: Call['side'];
  /** As JSON text. One that was cut ends in `…`. */
  arguments: string;
}

export interface Calls extends Omit<Found<Call>, 'entries'> {
  calls: CallRow[];
}

const position = z.coerce.number().int().min(0).optional();
const part = z.string().trim().toLowerCase().optional();

export async function calls(request: ApiRequest): Promise<Calls> {
  const { after, before, caller, product, tool, outcome, checks } = inputOf(request, {
    after: position,
    before: position,
    caller: part,
    tool: part,
    product: z.string().optional(),
    outcome: z.enum(['ok', 'error', 'refused']).optional(),
    checks: z.stringbool().default(false),
  });
  const matches = (event: LogEvent): event is Call =>
    event.type === 'call' &&
    (checks || !event.harness) &&
    (!outcome || event.outcome === outcome) &&
    (!product || event.product === product) &&
    (!tool || event.tool.toLowerCase().includes(tool)) &&
    (!caller || [event.caller, event.client].some((name) => name?.toLowerCase().includes(caller))) &&
    maySee(request.operator, event) &&
    maySeeOtherEnd(request.operator, event);
  const search = { matches, limit: PAGE, after, before, mayGoOn: timeAllowance(request.signal) };
  const { entries, ...reach } = await searchBack(request.sources.log, search);
  return { ...reach, calls: entries.map(({ event }) => rowOf(event)) };
}

/** A call that names no instance may have been meant for any. Our own checks name one product's things to another. */
function maySee(operator: Principal, { caller, product, instance, harness }: Call): boolean {
  if (harness) return isGranted(operator, '*', '*');
  if (isGranted(operator, product ?? '*', instance ?? '*')) return true;
  if (caller !== operator.name || instance !== null) return false;
  return product === null || operator.grants.some((grant) => grant.startsWith(`${product}/`));
}

/** A comparison of schemas names a second target in its arguments. */
function maySeeOtherEnd(operator: Principal, call: Call): boolean {
  const { otherProduct, otherInstance } = isObject(call.arguments) ? call.arguments : ({} as Record<string, unknown>);
  if ((otherProduct ?? otherInstance) === undefined || call.caller === operator.name) return true;
  const named = (given: unknown): string => (typeof given === 'string' ? given : '*');
  return isGranted(operator, named(otherProduct ?? call.product), named(otherInstance));
}

function rowOf(call: Call): CallRow {
  const { id, at, caller, client, tool, product, instance, outcome, code, ms, side } = call;
  const text = JSON.stringify(call.arguments);
  const shown = shortened(text, MAX_ARGUMENTS_LENGTH);
  return { id, at, caller, client, tool, product, instance, outcome, code, ms, side, arguments: shown };
}
