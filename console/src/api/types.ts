// `npm run lint` writes schema.d.ts from docs/openapi.json.
import type { components, paths } from "./schema";

type Schemas = components["schemas"];

export type Action = Schemas["Action"];
export type ActionKind = Schemas["ActionKind"];
export type ActionProgress = Schemas["ActionProgress"];
export type ActionRequest = Schemas["ActionRequest"];
export type ArchivedRecord = Schemas["ArchivedRecord"];
export type Cause = Schemas["Cause"];
export type Entry = Schemas["Entry"];
export type EntryDetail = Schemas["EntryDetail"];
export type EntryEvent = Schemas["Event"];
export type HeldRecord = Schemas["HeldRecord"];
export type Job = Schemas["Job"];
export type JobEntry = Schemas["JobEntry"];
export type JobKind = Schemas["JobKind"];
export type Me = Schemas["Me"];
export type Outcome = Schemas["Outcome"];
export type Overview = Schemas["Overview"];
export type Queues = Schemas["Queues"];
export type RetrySpec = Schemas["RetrySpec"];
export type Role = Schemas["Role"];
export type Series = Schemas["Series"];
export type Shard = Schemas["Shard"];
export type Subscription = Schemas["Subscription"];

export type ArchiveFilter = NonNullable<paths["/v1/archive"]["get"]["parameters"]["query"]>;
export type Filter = NonNullable<paths["/v1/queues"]["get"]["parameters"]["query"]>;
export type Queue = NonNullable<NonNullable<paths["/v1/entries"]["get"]["parameters"]["query"]>["status"]>[number];
