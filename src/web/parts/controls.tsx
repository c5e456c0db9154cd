// Searching and paging. Both live in the address, so that any view can be linked to.
import type { VNode } from "preact";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { hashOf, PAGE_SIZE } from "../../resources/dashboard.ts";
import type { Page } from "../../resources/screens.ts";
import { Around } from "../context.ts";
import { takeSearchWish } from "../keys.ts";
import { numeral } from "./small.tsx";

export function Search({ hint }: { hint: string }): VNode {
  const { place } = useContext(Around);
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (takeSearchWish()) input.current?.focus();
  }, []);
  // The address trails the keys, so it must not be written back over them.
  useLayoutEffect(() => {
    if (input.current && input.current !== document.activeElement) input.current.value = place.search ?? "";
  }, [place.search]);
  return (
    <input
      ref={input}
      type="search"
      aria-label="Search"
      aria-keyshortcuts="/"
      placeholder={hint}
      maxLength={200}
      spellcheck={false}
      onInput={({ currentTarget }) =>
        location.replace(hashOf({ ...place, search: currentTarget.value, page: undefined }))
      }
    />
  );
}

export function Pager({ page: { number, total, items } }: { page: Page<unknown> }): VNode | null {
  const { place } = useContext(Around);
  if (total <= PAGE_SIZE) return null;
  const before = (number - 1) * PAGE_SIZE;
  const turn = (label: string, key: string, page: number, isPossible: boolean): VNode => (
    <button
      type="button"
      aria-keyshortcuts={key}
      disabled={!isPossible}
      onClick={() => location.assign(hashOf({ ...place, page }))}
    >
      {label}
    </button>
  );
  return (
    <nav class="pager" aria-label="Pages">
      <span class="dim">
        {numeral(before + 1)}–{numeral(before + items.length)} of {numeral(total)}
      </span>
      {turn("Previous", "[", number - 1, number > 1)}
      {turn("Next", "]", number + 1, before + items.length < total)}
    </nav>
  );
}
