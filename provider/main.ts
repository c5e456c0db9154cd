// The program that Terraform starts.
import { servePlugin } from "./plugin/serve.ts";

// The kinds are loaded after the handshake, while Terraform sets up its end of the connection.
servePlugin(async () => (await import("./service.ts")).createService()).catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
