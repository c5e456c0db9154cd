import { expect, test } from "vitest";
import { providerReference } from "../../provider/generate/reference.ts";

test("docs/terraform-reference.md is current; npm run docs rewrites it", async () => {
  await expect(providerReference()).toMatchFileSnapshot("../../docs/terraform-reference.md");
});
