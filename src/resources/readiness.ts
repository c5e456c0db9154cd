import * as z from "zod";
import { duration, exactlyOne, field } from "./field.ts";

const port = field(z.int().min(1).max(65_535), "Port of the guest.");

export const readinessCheck = z
  .strictObject({
    tcp: field(z.strictObject({ port }).optional(), "Passes if the guest accepts a connection."),
    http: field(
      z
        .strictObject({
          port,
          path: field(
            z
              .string()
              .regex(/^\/[!-~]{0,1023}$/, "must start with / and hold only ASCII without spaces")
              .default("/"),
            "Path and query to ask for.",
          ),
        })
        .optional(),
      "Passes if the guest answers a GET with a status from 200 to 399.",
    ),
    period: field(duration(1000).prefault("10s"), "Time between checks. Until one passes, it is at most 2s."),
    timeout: field(duration(100).prefault("5s"), "How long the guest may take to accept, and again to answer."),
    failureThreshold: field(z.int().min(1).default(3), "Failures in a row after which a ready machine is not."),
  })
  .refine(...exactlyOne("tcp", "http"));
export type ReadinessCheck = z.output<typeof readinessCheck>;

/** How the check stands for the present boot. Without a problem, it passes. */
export const readinessReport = z.object({ problem: z.string().optional() });
export type ReadinessReport = z.output<typeof readinessReport>;
