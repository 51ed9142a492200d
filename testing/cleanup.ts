import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const pending: (() => unknown)[] = [];

/** Runs `undo` after the test file. Later registrations run first, so a client closes before its server. */
export function onCleanup(undo: () => unknown): void {
  pending.push(undo);
}

/** Undoes everything registered so far. One failure does not leave the other resources behind. */
export async function cleanUp(): Promise<void> {
  const failures: unknown[] = [];
  for (let undo = pending.pop(); undo; undo = pending.pop()) {
    try {
      await undo();
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw new AggregateError(failures, `Clean-up failed: ${failures.join('; ')}`);
}

/** An empty directory that is removed at clean-up. */
export function tempDir(): string {
  const path = mkdtempSync(join(tmpdir(), 'cutover-test-'));
  onCleanup(() => rm(path, { recursive: true, force: true, maxRetries: 3 }));
  return path;
}
