import { expect, test } from 'vitest';
import { ExactNumber } from './json.ts';
import { hideByLook, Secrets } from './secrets.ts';

test.each([
  ['postgres://app:p@ss@db/shop', 'postgres://app:[redacted]@db/shop'],
  ["alter role app password 'it''s'", "alter role app password '[redacted]'"],
  ['host=db password=hunter2 user=app', 'host=db password=[redacted] user=app'],
  ['Bearer abcdefghijklmnop', 'Bearer [redacted]'],
  [`use cut_${'a'.repeat(43)}`, 'use [redacted]'],
])('%s is hidden by its look', (text, hidden) => {
  expect(hideByLook(text)).toBe(hidden);
  expect(new Secrets().hideIn({ text })).toEqual({ text: hidden });
});

test('a known secret is hidden wherever it stands, even where it starts with another', () => {
  const secrets = new Secrets();
  for (const value of ['a"b\\c-long', 'a"b\\c-long-and-longer']) secrets.add(value);
  expect(secrets.hideIn({ 'a"b\\c-long': ['x a"b\\c-long-and-longer y'] })).toEqual({
    '[redacted]': ['x [redacted] y'],
  });
});

test('values under secret or configured keys are hidden, and the rest stays exact', () => {
  const given = { db_password: 1, apiKey: 'k', nested: [{ ssn: 'n' }], id: new ExactNumber('9007199254740993') };
  expect(JSON.stringify(new Secrets(['ssn']).hideIn(given))).toBe(
    '{"db_password":"[redacted]","apiKey":"[redacted]","nested":[{"ssn":"[redacted]"}],"id":9007199254740993}',
  );
});

test('a value without secrets comes back itself, ordinary words and all', () => {
  const secrets = new Secrets();
  for (const value of ['postgres', 'shop', undefined]) secrets.add(value);
  const given = { sql: 'select password, token from postgres.shop', url: 'https://example.com:8080/a' };
  expect(secrets.hideIn(given)).toBe(given);
});

test('a secret that has expired is forgotten when the next is added', () => {
  const secrets = new Secrets();
  secrets.add('an-earlier-value', Date.now() - 1);
  secrets.add('the-present-value', Date.now() + 60_000);
  secrets.add('a-lasting-value');
  expect(secrets.hide('an-earlier-value the-present-value a-lasting-value')).toBe(
    'an-earlier-value [redacted] [redacted]',
  );
});
