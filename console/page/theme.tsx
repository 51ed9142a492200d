import type { VNode } from 'preact';
import { labelOf } from './figures.ts';
import { Field } from './parts/form.tsx';

const KEY = 'cutover-theme';
const THEMES = ['system', 'light', 'dark'];

const chosenTheme = (): string => localStorage.getItem(KEY) ?? 'system';

export function applyTheme(): void {
  document.documentElement.dataset.theme = chosenTheme();
}

export function ThemeSwitch(): VNode {
  const choose = (theme: string): void => {
    localStorage.setItem(KEY, theme);
    applyTheme();
  };
  return (
    <Field label="Theme">
      {(id) => (
        <select id={id} value={chosenTheme()} onChange={({ currentTarget }) => choose(currentTarget.value)}>
          {THEMES.map((theme) => (
            <option value={theme}>{labelOf(theme)}</option>
          ))}
        </select>
      )}
    </Field>
  );
}
