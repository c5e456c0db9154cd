// Single keys, outside any field. Everything can also be reached with Tab and Enter.
export const KEY_HELP = [
  ["1 to 7", "Go to a view"],
  ["/", "Search this list, or the machines"],
  ["j, k", "Next and previous row"],
  ["Enter", "Open the row"],
  ["[, ]", "Previous and next page"],
  ["Esc", "Leave a field"],
  ["Ctrl-]", "Leave a console"],
  ["?", "This help"],
];

function stepRows(step: 1 | -1): void {
  const links = [...document.querySelectorAll<HTMLElement>("main [data-row]")];
  const at = links.indexOf(document.activeElement as HTMLElement);
  links[at < 0 ? 0 : at + step]?.focus();
}

/** An element takes a key by naming it in `aria-keyshortcuts`, and the last one to do so wins. */
function press(key: string): boolean {
  const named = [...document.querySelectorAll<HTMLElement>("[aria-keyshortcuts]")];
  const element = named.findLast((each) => each.ariaKeyShortcuts?.split(" ").includes(key));
  if (element instanceof HTMLInputElement) element.select();
  element?.[element instanceof HTMLInputElement ? "focus" : "click"]();
  return element !== undefined;
}

export function handleKey(event: KeyboardEvent): void {
  const { key } = event;
  const target = event.target as HTMLElement;
  const isChord = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  if (isChord || target.closest("textarea, dialog")) return;
  if (target instanceof HTMLInputElement) {
    if (key === "Escape") target.blur();
    else if (target.type === "search" && (key === "ArrowDown" || key === "Enter")) stepRows(1);
    else return;
  } else if (key === "j" || (key === "ArrowDown" && "row" in target.dataset)) stepRows(1);
  else if (key === "k" || (key === "ArrowUp" && "row" in target.dataset)) stepRows(-1);
  else if (key === "/" && !document.querySelector("input[type=search]")) {
    location.hash = "#/Machine";
    isSearchWanted = true;
  } else if (!press(key)) return;
  event.preventDefault();
}

let isSearchWanted = false;

/** Whether `/` was pressed where there was nothing to search. It says so once. */
export function takeSearchWish(): boolean {
  const was = isSearchWanted;
  isSearchWanted = false;
  return was;
}
