/** The notes that apply, as one. Unset where none does. */
export function joinNotes(notes: readonly (string | false | undefined)[]): string | undefined {
  return notes.filter(Boolean).join(' ') || undefined;
}
