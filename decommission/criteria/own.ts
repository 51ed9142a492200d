import { messageOf } from '../../core/errors.ts';
import { type Case, type Criterion, findingSchema, unknown } from './criterion.ts';

/** An extension's criterion, made unable to do more than block: it judges a copy, and a fault reads as `unknown`. */
export function contained(criterion: Criterion): Criterion {
  return {
    id: criterion.id,
    judge(given) {
      try {
        const finding: unknown = criterion.judge(copyOf(given));
        // Left alone, its rejection would end the process.
        if (finding instanceof Promise) finding.catch(() => {});
        return (
          findingSchema.safeParse(finding).data ??
          unknown('It must return pass(), fail() or unknown(), and no promise.')
        );
      } catch (error) {
        return unknown(`It could not be judged: ${messageOf(error)}`);
      }
    },
  };
}

function copyOf({ subject: { offered, format, ownCriteria: _, ...subject }, ...rest }: Case): Case {
  return { ...structuredClone(rest), subject: { ...structuredClone(subject), offered, format } };
}
