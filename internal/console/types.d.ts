// The responses of the admin API; api/admin.yaml describes each field.

type Status = {
  refusing?: string; rejected?: string; accepted: number; oldest: number; end: number;
  disk: { bytes: number; room: number; full_in_seconds?: number };
  topologies: TopologyStatus[];
};
type TopologyStatus = {
  name: string; state: string; cursor: number; backlog: number; oldest?: string; dead_letters: number; error?: string;
  partitions?: number; held?: PartitionStatus[];
};
type PartitionStatus = { partition: number; state: string; offset: number; lag: number; dead_letters: number; error?: string };
type Overview = { topologies: Topology[]; streams: Stream[]; stores: string[]; destinations: string[]; programs: string[]; clusters: string[]; writable: boolean };
type Topology = { name: string; file?: string; consumer?: boolean; query?: boolean; bolts: Bolt[] };
type Bolt = {
  name: string; use?: string; spout?: boolean; stateful?: boolean; parallelism: number; inputs: Input[]; outputs: Stream[];
  executed: number; emitted: number; failed: number; dead: number; busy_seconds: number; queued: number; error?: string;
  missing_fields?: MissingField[];
};
type MissingField = { bolt: string; field: string; suggestion?: string };
type Input = { stream: string; grouping?: string; fields?: string[] | string };
type Stream = { name: string; fields: { name: string; type: string }[] };

type ComponentSet = { name: string; label: string; version: string; components: Component[] };
type Component = { name: string; label: string; kind: string; description: string; inputs: Port[]; outputs: Port[]; properties: Property[] };
type Port = { key: string; description: string };
type Shape = { type: string; choices?: string[]; of?: Shape; members?: Property[] };
type Property = Shape & { name: string; label: string; description?: string; default?: string; required?: boolean; suggestions?: string[] };

type Source = { text: string; revision: string; editable: boolean; history: { replaced: string; text: string }[] };
type DraftResult = { text: string; model?: Model | null; errors: string[]; bolts: Bolt[]; diff: string };
type Model = { spouts?: Record<string, Step>; bolts?: Record<string, Step> };
type Step = { use?: string; from?: string | Input | (string | Input)[]; with?: Record<string, unknown> };
type DryRunResult = {
  streams: Record<string, unknown[]>; tables: Record<string, unknown[]>; stubbed: string[];
  dead: { bolt: string; error: string; payload: unknown }[];
};

type DeadLetter = { id: string; topology: string; partition?: number; bolt: string; stream: string; entry: string; failed: string; error: string; payload: unknown };
type Route = { method: string; path: string; query?: boolean; streams: Stream[] };
type TappedTuple = { entry: string; received: string; payload: unknown };
type SearchResult = { retained: boolean; stream?: string; received?: string; payload?: unknown; topologies: { topology: string; state: string }[] };

// Types that only the console uses.

type Sample = { at: number; status: Status; overview: Overview };
type Child = Node | string | number | false | null | undefined | Child[];
/** A page takes the parameters of its URL and returns its render function, which is called once a second. */
type Page = (context: { name: string; query: URLSearchParams; signal: AbortSignal }) => Promise<() => Child>;
type GraphNode = { name: string; lines: string[]; inputStreams: string[]; stream?: boolean; hasError?: boolean };
