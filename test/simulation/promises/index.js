// Each promise is a function of the world and of `broken`, which it calls with what went wrong. It returns listeners:
//   onWrite(changes, requests)  a write is durable; `requests` were unanswered when it was made
//   onBatch(batch, server)      the disk has taken a batch of writes
//   onHost({ site, key, before, after })  a driver has changed a vm or disk
//   onSite(site)                a task has ended in which anything on the site changed
//   onStep(), onOpened(server), onAnswer(request, server), onShown(where, text), onFenceCommand(server, host),
//   onStoreReplaced(), atRest()
import { disksOutlive, onlyDisposable } from "./disks.js";
import { evictionMakesFirst } from "./eviction.js";
import { largeDamageWaits } from "./hold.js";
import { limitsHold } from "./limits.js";
import { neverTwice } from "./never-twice.js";
import { oneOwner } from "./one-owner.js";
import { pushIsNotHostAccess, secretsStay } from "./secrecy.js";
import { survivesDeath } from "./survival.js";
import { wholeCommits } from "./whole-commits.js";

export const PROMISES = {
  "whole commits": wholeCommits,
  "large damage waits": largeDamageWaits,
  "disks outlive mistakes": disksOutlive,
  "one owner": oneOwner,
  "only disposable is thrown away": onlyDisposable,
  "never runs twice": neverTwice,
  "limits never overshoot": limitsHold,
  "control plane can die": survivesDeath,
  "eviction makes before it breaks": evictionMakesFirst,
  "secrets stay secret": secretsStay,
  "push access is not host access": pushIsNotHostAccess,
};
