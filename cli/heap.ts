import { setFlagsFromString } from 'node:v8';

/** V8 would let the old heap grow to four times what is in use, which only a long run reaches. */
const TIGHT_OLD_HEAP = '--heap-growing-percent=50';

const FLAGS = {
  calls: [
    // V8 otherwise takes some objects of a call for long-lived, and they keep the whole call until a major collection.
    '--no-allocation-site-pretenuring',
    // By default V8 shrinks its heap after a pause of 8 s. That drops compiled code, and halves the rate of the next burst.
    '--memory-reducer-delay-ms=300000',
  ],
  // It holds one page of events at a time, yet V8 would go on doubling the young heap the longer it runs.
  export: ['--semi-space-growth-factor=1', TIGHT_OLD_HEAP],
  replay: [TIGHT_OLD_HEAP],
};

/** Sets the garbage collector of the whole process for a kind of work. */
export function tuneHeap(work: keyof typeof FLAGS): void {
  for (const flag of FLAGS[work]) setFlagsFromString(flag);
}
