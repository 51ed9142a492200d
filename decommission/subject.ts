import type { CallCheck } from '../parity/call-check.ts';
import type { Format } from '../parity/format.ts';
import type { Stamp } from '../streams/events.ts';
import type { Criterion } from './criteria/criterion.ts';

/** What the configuration says of the legacy server that is being judged. */
export interface Subject {
  stamp: Stamp;
  /** Its `product/instance`. */
  target: string;
  /** Every configured `product/instance`, with the digest of its configuration. */
  targets: Readonly<Record<string, string>>;
  /** What the shim offers in `unified`. */
  offered: CallCheck;
  /** The names that the unified server has without the shim. */
  builtInNames: ReadonlySet<string>;
  /** The settings that `format` was made from, by which a dossier finds it again. */
  dialect: Record<string, unknown>;
  format: Format;
  /** When each of its waivers expires, by name. */
  waivers: Readonly<Record<string, number>>;
  /** What extensions add to its checklist. */
  ownCriteria?: readonly Criterion[];
}
