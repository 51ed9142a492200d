import { expect, test } from 'vitest';
import { MAX_UNHEARD_SESSIONS, Sessions } from './session.ts';

test('sessions that nobody closes do not pile up, and give up their subscriptions, but one with a stream stays', () => {
  const sessions = new Sessions();
  const listening = sessions.keep('listening', () => {}).session.subscribe('notes://a');
  const held = Array.from({ length: MAX_UNHEARD_SESSIONS + 5 }, (_, index) =>
    sessions.open(`s${index}`).subscribe('notes://a'),
  );
  expect(held.filter(({ aborted }) => !aborted)).toHaveLength(MAX_UNHEARD_SESSIONS);
  expect([sessions.find('s4'), held[4].aborted, held[5].aborted, listening.aborted]).toEqual([
    undefined,
    true,
    false,
    false,
  ]);
  sessions.close();
});
