import type { ComponentChildren, VNode } from "preact";

export interface Row {
  key: string;
  cells: Record<string, ComponentChildren>;
}

/** These take what width is left, and wrap. */
const PROSE = new Set(["Message", "Subject", "Status"]);

function classOf(heading: string): string | undefined {
  return PROSE.has(heading) ? "prose" : heading === "Age" ? "age" : undefined;
}

/** As on the command line, a column without any value is left out. `kept` stays, so that the others do not jump. */
export function Table({ rows, kept }: { rows: Row[]; kept?: string }): VNode {
  const all = new Set(rows.flatMap(({ cells }) => Object.keys(cells)));
  const headings = [...all].filter(
    (heading) => heading === kept || rows.some(({ cells }) => cells[heading] || cells[heading] === 0),
  );
  return (
    <div class="scroller">
      <table>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading} scope="col" class={classOf(heading)}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ key, cells }) => (
            <tr key={key}>
              {headings.map((heading) => (
                <td key={heading} class={classOf(heading)}>
                  {cells[heading]}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
