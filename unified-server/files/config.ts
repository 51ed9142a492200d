import { z } from 'zod';
import { duration } from '../../core/clock.ts';
import { size } from '../../core/size.ts';

export const filesSchema = z.strictObject({
  maxFileSize: size.prefault('4GB').describe('Of one file.'),
  maxSize: size.prefault('16GB').describe("Of one caller's files together."),
  maxFiles: z.int().min(1).default(1000).describe('Of one caller.'),
  expires: duration.prefault('1h').describe('How long a file is kept.'),
});

export type Quotas = z.infer<typeof filesSchema>;

const argumentNames = (about: string) => z.array(z.string().min(1)).default([]).describe(about);

const declarationSchema = z
  .strictObject({
    inputs: argumentNames('Arguments that are paths which the tool reads.'),
    outputs: argumentNames('Arguments that are paths which the tool writes.'),
  })
  .refine(({ inputs, outputs }) => inputs.length + outputs.length > 0, 'needs `inputs` or `outputs`')
  .refine(
    ({ inputs, outputs }) => !inputs.some((name) => outputs.includes(name)),
    'has an input that is an output too',
  );

/** The keys of a server's entry that concern files. */
export const serverFileFields = {
  files: z.record(z.string(), declarationSchema).optional().describe("File arguments, by the tool's own name."),
  filesDir: z.string().optional().describe("Where its calls' private folders are made. The default is in `dataDir`."),
};

export type Declaration = z.infer<typeof declarationSchema>;
export type ServerFiles = z.infer<z.ZodObject<typeof serverFileFields>>;
