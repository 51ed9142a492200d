import bytes from 'bytes';
import { z } from 'zod';

/** A number of bytes as people write it, such as `500MB`. */
export const size = z
  .union([z.int().min(1), z.string().regex(/^\d+(\.\d+)? *[kmgt]?b$/i)], { error: 'must be a size such as 500MB' })
  .transform((written) => bytes.parse(written) as number);
