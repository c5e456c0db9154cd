import { App, TerraformOutput, TerraformStack } from "cdktf";
import type { Construct } from "constructs";
import { Machine } from "./.gen/providers/drover/machine";
import { MachineClass } from "./.gen/providers/drover/machine-class";
import { MachinePool } from "./.gen/providers/drover/machine-pool";
import { Network } from "./.gen/providers/drover/network";
import { DroverProvider } from "./.gen/providers/drover/provider";

class Fleet extends TerraformStack {
  constructor(scope: Construct, name: string) {
    super(scope, name);

    // Uses DROVER_SERVER and DROVER_TOKEN, or else the server that runs on this host.
    // With its own name as the owner, no stack can change another's objects.
    new DroverProvider(this, "drover", { owner: name });

    // A simulated pool runs nothing. For real guests, set driver: "qemu" and give the machine an image.
    const pool = new MachinePool(this, "local", {
      name: "local",
      driver: "simulated",
      limits: { cpu: "8", memory: "16Gi" },
    });
    const small = new MachineClass(this, "small", { name: "small", cpu: "1", memory: "1Gi" });
    const lan = new Network(this, "lan", { name: "lan", cidr: "10.1.0.0/24" });

    const web = new Machine(this, "web", {
      name: "web-1",
      labels: { app: "web" },
      // References, unlike plain names, tell Terraform what to create first and destroy last.
      class: small.name,
      pool: pool.name,
      volumes: [{ name: "scratch", ephemeral: { size: "1Gi" } }],
      networkInterfaces: [{ name: "eth0", ephemeral: { network: lan.name } }],
    });

    new TerraformOutput(this, "pool", { value: web.status.pool });
    new TerraformOutput(this, "address", { value: web.status.networkInterfaces.get(0).ip });
  }
}

const app = new App();
new Fleet(app, "fleet");
app.synth();
