import { type BodyOf, isDisputed, type Stamp } from '../streams/events.ts';
import type { ToolCall } from '../unified-server/mcp/tool-source.ts';
import { type Exhibits, exhibitsOf } from './excerpts.ts';
import type { Format } from './format.ts';
import { plant } from './plants.ts';
import { type Found, judgeTrial, verdictEvent, type Waiving } from './trial.ts';

/** All that it takes to judge a call. It is plain data, so that another thread can. */
export interface Hearing extends Waiving {
  call: ToolCall;
  found: Found;
  stamp: Stamp;
  source: BodyOf<'verdict'>['source'];
  /** Whether to plant changes, should the answers agree. */
  plants: boolean;
}

export interface Ruling {
  event: BodyOf<'verdict'>;
  /** Of a disputed call. */
  exhibits?: Exhibits;
}

/** All the work of a comparison that grows with its answers. Nothing where legacy must be asked again first. */
export function rulingOn(hearing: Hearing, format: Format): Ruling | undefined {
  const { call, found, logged, stamp, source, plants } = hearing;
  const trial = judgeTrial(call, found, format, hearing);
  if (!trial) return undefined;
  const event = verdictEvent(logged, trial, { stamp, source, format });
  const { agreement, rules } = trial;
  if (plants && agreement && rules) event.plants = plant(agreement, rules, Number.parseInt(event.call.slice(0, 8), 16));
  return { event, exhibits: isDisputed(event) ? exhibitsOf(trial, format) : undefined };
}
