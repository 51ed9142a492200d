import { z } from 'zod';

export const natsSchema = z.strictObject({
  url: z.string().min(1).describe('A NATS server with JetStream, or several separated by commas.'),
});

export type NatsConfig = z.infer<typeof natsSchema>;
