import { createContext } from "preact";
import type { Place } from "../resources/dashboard.ts";
import type { Showing } from "../resources/screens.ts";

/** What any part of a view may need. */
export interface Surroundings {
  secret: string;
  role: Showing["caller"]["role"];
  place: Place;
  now: number;
}

export const Around = createContext({} as Surroundings);
