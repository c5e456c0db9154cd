import { App, TerraformOutput, TerraformStack } from "cdktf";
import type { Construct } from "constructs";
import { DroverProvider, Image, Machine, MachineClass, MachinePool, Network } from "drover/cdktf";

class Guest extends TerraformStack {
  constructor(scope: Construct, name: string) {
    super(scope, name);
    new DroverProvider(this, "drover", { owner: name });

    const pool = new MachinePool(this, "host", { name: "host", driver: "qemu" });
    const tiny = new MachineClass(this, "tiny", { name: "tiny", cpu: "1", memory: "256Mi" });
    const lan = new Network(this, "lan", { name: "lan", cidr: "10.2.0.0/24" });
    // Both files are in the folder given to drover serve --images.
    const image = new Image(this, "busybox", {
      name: "busybox",
      kernel: "vmlinuz",
      initrd: "initrd.gz",
      cmdline: "console=ttyS0 quiet panic=-1",
    });

    const machine = new Machine(this, "hello", {
      name: "hello",
      class: tiny.name,
      image: image.name,
      pool: pool.name,
      networkInterfaces: [{ name: "eth0", ephemeral: { network: lan.name } }],
      userData: '#!/bin/sh\necho "cdktf booted $(hostname)"\n',
      disposable: true,
      timeouts: { create: "5m" },
    });

    new TerraformOutput(this, "address", { value: machine.status.networkInterfaces.get(0).ip });
  }
}

const app = new App();
new Guest(app, "guest");
app.synth();
