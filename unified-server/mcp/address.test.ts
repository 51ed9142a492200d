import { expect, test } from 'vitest';
import { Secrets } from '../../core/secrets.ts';
import { addSecretsOf } from './address.ts';

test("the secrets among a command's arguments are hidden wherever they are repeated, and nothing else is", () => {
  const secrets = new Secrets();
  const args = ['--password', 'first-one', '--api-key=second-one', 'postgres://app:third%2Bone@db/shop'];
  addSecretsOf({ args: [...args, '--key-column', 'customer_id', '--token', '--read-only'] }, secrets);
  expect(secrets.hide('first-one second-one third+one customer_id --read-only')).toBe(
    '[redacted] [redacted] [redacted] customer_id --read-only',
  );
});
