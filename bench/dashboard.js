// The dashboard in a real Chromium, on a simulated fleet that came from Git. Times run until a frame has been drawn.
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser } from "../test/support/browser.js";
import { fleetFiles } from "./fleet.js";
import { MACHINES, MACHINES_ROUTE, machine, note, POOLS, runScenarios, untilQuiet, untilRunning } from "./scenarios.js";

const REPEATS = 5;
/** A new window is busy with itself at first. */
const BROWSER_SETTLES_MS = 1500;
const numeral = (count) => count.toLocaleString("en");

/** Runs in the page. Resolves to the time of day at which the text is first on screen. */
function installProbe() {
  window.whenShown = (text) =>
    new Promise((resolve) => {
      const look = () => {
        if (!document.querySelector("main[aria-busy=false]")?.textContent.includes(text)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(Date.now())));
      };
      const observer = new MutationObserver(look);
      observer.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
      look();
    });
}

async function timeUntilShown(page, text, action) {
  const probe = await page.evaluateHandle((awaited) => ({ shown: whenShown(awaited) }), text);
  const startedAt = Date.now();
  await action();
  return (await probe.evaluate(({ shown }) => shown)) - startedAt;
}

/** In a new profile, so nothing is cached, and signing in is part of it. */
async function firstView(lab) {
  const link = (await lab.drover("ui", "--no-open")).stdout.trim();
  const page = await browser.newPage();
  await page.addInitScript(installProbe);
  await sleep(BROWSER_SETTLES_MS);
  await page.goto(link, { waitUntil: "commit" });
  const sinceNavigation = async (text) => (await whenShown(text)) - performance.timeOrigin;
  note(
    `first view of ${MACHINES} machines`,
    await page.evaluate(sinceNavigation, `${numeral(MACHINES)} Running`),
    "ms",
    1000,
  );
  return page;
}

async function fleet(lab) {
  await lab.commit(fleetFiles({ machines: MACHINES, pools: POOLS }));
  await untilRunning(lab, MACHINES, () => lab.push());
  await untilQuiet(lab);
  await (await firstView(lab)).close();
  const page = await firstView(lab);
  const time = async (name, target, text, action) => {
    note(name, await timeUntilShown(page, text, action), "ms", target);
    await untilQuiet(lab);
  };
  const create = (name) => lab.call("POST", MACHINES_ROUTE, machine(name, { poolSelector: { no: "such" } }));

  for (let count = 1; count <= REPEATS; count++)
    await time("from a write to the overview", 200, `${count} Pending`, () => create(`first-${count}`));
  await time("opening the list of machines", undefined, "machine-0", () => page.keyboard.press("2"));
  for (let count = 1; count <= REPEATS; count++)
    await time("from a write to the list", 200, `second-${count}`, () => create(`second-${count}`));
  for (let count = 1; count <= REPEATS; count++) {
    const name = `machine-${MACHINES - count}`;
    const search = () => page.getByRole("searchbox").fill(name);
    await time(count === 1 ? "the first search" : "a further search", undefined, name, search);
  }
  await page.close();
}

const browser = await launchBrowser();
try {
  await runScenarios({ fleet });
} finally {
  await browser.close();
}
