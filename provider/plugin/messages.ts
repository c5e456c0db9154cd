// The part of Terraform's plugin protocol 6 that drover speaks. Only field numbers and wire types must match
// Terraform's own declaration, so messages of the same shape are declared once.

export const MESSAGES = `
  syntax = "proto3";

  message Empty {}
  message Encoded { bytes msgpack = 1; bytes json = 2; }
  message Step { oneof selector { string attribute = 1; int64 index = 3; } }
  message Path { repeated Step steps = 1; }
  message Diagnostic {
    enum Severity { invalid = 0; error = 1; warning = 2; }
    Severity severity = 1; string summary = 2; string detail = 3; Path path = 4;
  }

  enum Nesting { invalid = 0; single = 1; list = 2; map = 4; }
  message Nested { repeated Attribute attributes = 1; Nesting nesting = 3; }
  message Attribute {
    string name = 1; bytes type = 2; string description = 3; Nested nested = 10;
    bool required = 4; bool optional = 5; bool computed = 6; bool sensitive = 7;
  }
  message NestedBlock { string name = 1; Block block = 2; Nesting nesting = 3; }
  message Block { repeated Attribute attributes = 2; repeated NestedBlock blocks = 3; string description = 4; }
  message Schema { Block block = 2; }
  message Capabilities { bool schemaIsCacheable = 2; }
  message Schemas {
    Schema provider = 1; map<string, Schema> resources = 2; map<string, Schema> dataSources = 3;
    repeated Diagnostic diagnostics = 4; Capabilities capabilities = 6;
  }

  message Settings { Encoded config = 1; }
  message SettingsVerdict { repeated Diagnostic diagnostics = 2; }
  message Configure { Encoded config = 2; }
  message Config { string type = 1; Encoded config = 2; }
  message Verdict { repeated Diagnostic diagnostics = 1; }
  message SavedState { bytes json = 1; }
  message Upgrade { string type = 1; SavedState saved = 3; }
  message Read { string type = 1; Encoded state = 2; bytes memo = 3; }
  message State { Encoded state = 1; repeated Diagnostic diagnostics = 2; bytes memo = 3; }
  message Plan { string type = 1; Encoded prior = 2; Encoded config = 4; bytes memo = 5; }
  message Planned { Encoded state = 1; repeated Path replaceFor = 2; repeated Diagnostic diagnostics = 4; }
  message Apply { string type = 1; Encoded prior = 2; Encoded planned = 3; Encoded config = 4; }
  message Applied { Encoded state = 1; bytes memo = 2; repeated Diagnostic diagnostics = 3; }
  message Import { string type = 1; string id = 2; }
  message ImportedResource { string type = 1; Encoded state = 2; }
  message Imported { repeated ImportedResource resources = 1; repeated Diagnostic diagnostics = 2; }
`;

/** The request and the response of each call. */
export const CALLS: Record<keyof Service, [string, string]> = {
  GetProviderSchema: ["Empty", "Schemas"],
  ValidateProviderConfig: ["Settings", "SettingsVerdict"],
  ConfigureProvider: ["Configure", "Verdict"],
  ValidateResourceConfig: ["Config", "Verdict"],
  ValidateDataResourceConfig: ["Config", "Verdict"],
  UpgradeResourceState: ["Upgrade", "State"],
  ReadResource: ["Read", "State"],
  PlanResourceChange: ["Plan", "Planned"],
  ApplyResourceChange: ["Apply", "Applied"],
  ImportResourceState: ["Import", "Imported"],
  ReadDataSource: ["Config", "State"],
  StopProvider: ["Empty", "Empty"],
};

export interface Encoded {
  msgpack: Uint8Array;
  json?: Uint8Array;
}

export interface Path {
  steps: Array<{ attribute: string } | { index: number }>;
}

export interface Diagnostic {
  severity: "error" | "warning";
  summary: string;
  detail: string;
  path?: Path;
}

export interface WireAttribute {
  name: string;
  description: string;
  /** A type in JSON, such as `["map","string"]`. Either this or `nested` is set. */
  type?: Uint8Array;
  nested?: { attributes: WireAttribute[]; nesting: "single" | "list" | "map" };
  required: boolean;
  optional: boolean;
  computed: boolean;
  sensitive: boolean;
}

export interface Block {
  description: string;
  attributes: WireAttribute[];
  blocks: Array<{ name: string; block: Block; nesting: "single" }>;
}

export interface Schemas {
  provider: { block: Block };
  resources: Record<string, { block: Block }>;
  dataSources: Record<string, { block: Block }>;
  capabilities: { schemaIsCacheable: boolean };
}

type Call<Request, Response = object> = (request: Request) => Promise<Response & { diagnostics?: Diagnostic[] }>;
type Typed<Fields> = { type: string } & Fields;

/** Terraform keeps the memo with a resource's state, and shows it to nobody. */
interface State {
  state: Encoded;
  memo?: Uint8Array;
}

export interface Service {
  GetProviderSchema: Call<object, Schemas>;
  ValidateProviderConfig: Call<{ config: Encoded }>;
  ConfigureProvider: Call<{ config: Encoded }>;
  ValidateResourceConfig: Call<Typed<{ config: Encoded }>>;
  ValidateDataResourceConfig: Call<Typed<{ config: Encoded }>>;
  UpgradeResourceState: Call<Typed<{ saved: { json: Uint8Array } }>, State>;
  ReadResource: Call<Typed<State>, State>;
  PlanResourceChange: Call<
    Typed<{ prior: Encoded; config: Encoded; memo?: Uint8Array }>,
    State & { replaceFor?: Path[] }
  >;
  ApplyResourceChange: Call<Typed<{ prior: Encoded; planned: Encoded; config: Encoded }>, State>;
  ImportResourceState: Call<Typed<{ id: string }>, { resources: Array<Typed<State>> }>;
  ReadDataSource: Call<Typed<{ config: Encoded }>, State>;
  StopProvider: Call<object>;
}
