import type { VNode } from "preact";
import { useState } from "preact/hooks";

const KEY = "drover theme";
const NEXT: Record<string, string> = { auto: "dark", dark: "light", light: "auto" };

/** Returns its name. */
export function applyTheme(): string {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "auto";
  return document.documentElement.dataset.theme;
}

export function ThemeButton(): VNode {
  const [theme, setTheme] = useState(applyTheme);
  const advance = (): void => {
    localStorage.setItem(KEY, NEXT[theme] ?? "auto");
    setTheme(applyTheme());
  };
  return (
    <button type="button" class="quiet" onClick={advance} aria-label={`Theme: ${theme}`} title={`Theme: ${theme}`}>
      <span class="theme-mark" />
    </button>
  );
}
