import { z } from 'zod';
import type { LedgerView } from '../ledger/view.ts';
import type { Settings } from '../settings.ts';
import type { Subject } from '../subject.ts';

/** `unknown` blocks as `fail` does. It says that evidence is missing, rather than against. */
export type Status = 'pass' | 'fail' | 'unknown';

export interface Finding {
  status: Status;
  /** What was found or, if it blocks, what is missing and what to do. */
  detail: string;
}

export const findingSchema = z.object({ status: z.enum(['pass', 'fail', 'unknown']), detail: z.string() });

/** All that a criterion may look at. */
export interface Case {
  ledger: LedgerView;
  subject: Subject;
  settings: Settings;
  now: number;
}

export interface Criterion {
  id: string;
  judge(given: Case): Finding;
}

export const pass = (detail: string): Finding => ({ status: 'pass', detail });
export const fail = (detail: string): Finding => ({ status: 'fail', detail });
export const unknown = (detail: string): Finding => ({ status: 'unknown', detail });

/** All that stands in the way, as one finding. With nothing in the way, it passes with `otherwise`. */
export function combined(obstacles: readonly Finding[], otherwise: string): Finding {
  if (obstacles.length === 0) return pass(otherwise);
  const status = obstacles.some((obstacle) => obstacle.status === 'fail') ? 'fail' : 'unknown';
  return { status, detail: obstacles.map(({ detail }) => detail).join(' ') };
}
