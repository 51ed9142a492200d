import { z } from 'zod';
import { duration } from '../../core/clock.ts';
import { presetNames } from '../../legacy-shims/presets/dialect.ts';
import { wholeNumber } from '../options.ts';

const MAX_CONCURRENCY = 256;

const moment = z.union([z.iso.date(), z.iso.datetime({ offset: true })]).transform((text) => Date.parse(text));
const ago = duration.transform((length) => Date.now() - length);
const names = z.array(z.string()).default([]);
const only = (where: string): z.ZodOptional<z.ZodNever> => z.never(`goes only with ${where}`).optional();

const common = {
  concurrency: wholeNumber.pipe(z.int().min(1).max(MAX_CONCURRENCY)).optional(),
  rate: z.coerce.number('must be a number').min(0.001).optional(),
  call: z
    .string()
    .regex(/^[0-9a-f]{8,32}$/, "must be a call's digest, or at least its first 8 digits")
    .optional(),
};

const ofLog = {
  since: z
    .union([moment, ago], 'must be a length such as 7d, a date such as 2026-01-31, or an ISO time with its zone')
    .optional(),
  resume: z.boolean().optional(),
  generate: z.boolean().optional(),
  workers: z.boolean().optional(),
};

const required = z.string('is required, unless a legacy server is named').trim().min(1, 'is empty');
const ofFile = {
  calls: required,
  legacy: required,
  candidate: required,
  preset: z.enum(presetNames).optional(),
  waivers: z.string().optional(),
  allowFunction: names,
  allowTool: names,
  legacyHeader: names,
  legacyEnv: names,
  candidateHeader: names,
  candidateEnv: names,
};

const refusing = (shape: object, where: string): Record<never, never> =>
  Object.fromEntries(Object.keys(shape).map((key) => [key, only(where)]));

export const logOptions = z.object({ ...refusing(ofFile, '--calls, and no name'), ...common, ...ofLog });
export const fileOptions = z.object({ ...refusing(ofLog, 'the name of a legacy server'), ...common, ...ofFile });
export const workerOptions = z.object({ concurrency: common.concurrency });

export type LogOptions = z.output<typeof logOptions>;
export type FileOptions = z.output<typeof fileOptions>;
