package admin

// These methods pin the published schema names of api/admin.yaml, where they differ from the names of the Go types.

// SchemaName returns the name in api/admin.yaml.
func (BackupRequest) SchemaName() string { return "Backup" }

// SchemaName returns the name in api/admin.yaml.
func (BackupResult) SchemaName() string { return "BackedUp" }

// SchemaName returns the name in api/admin.yaml.
func (DeadLetterPage) SchemaName() string { return "DeadLetters" }

// SchemaName returns the name in api/admin.yaml.
func (DeployRequest) SchemaName() string { return "Deploy" }

// SchemaName returns the name in api/admin.yaml.
func (DraftRequest) SchemaName() string { return "Draft" }

// SchemaName returns the name in api/admin.yaml.
func (DraftResult) SchemaName() string { return "Drafted" }

// SchemaName returns the name in api/admin.yaml.
func (DropDeadRequest) SchemaName() string { return "DeadDrop" }

// SchemaName returns the name in api/admin.yaml.
func (EntryStatus) SchemaName() string { return "Fate" }

// SchemaName returns the name in api/admin.yaml.
func (ForgetRequest) SchemaName() string { return "Forget" }

// SchemaName returns the name in api/admin.yaml.
func (GatewayStatus) SchemaName() string { return "Status" }

// SchemaName returns the name in api/admin.yaml.
func (ListDeadRequest) SchemaName() string { return "DeadList" }

// SchemaName returns the name in api/admin.yaml.
func (RedriveRequest) SchemaName() string { return "DeadRedrive" }

// SchemaName returns the name in api/admin.yaml.
func (RedriveResult) SchemaName() string { return "Redriven" }

// SchemaName returns the name in api/admin.yaml.
func (ReplayRequest) SchemaName() string { return "Replay" }

// SchemaName returns the name in api/admin.yaml.
func (ReplayResult) SchemaName() string { return "Replayed" }

// SchemaName returns the name in api/admin.yaml.
func (ResetRequest) SchemaName() string { return "Reset" }

// SchemaName returns the name in api/admin.yaml.
func (RouteList) SchemaName() string { return "Routes" }

// SchemaName returns the name in api/admin.yaml.
func (SearchRequest) SchemaName() string { return "Search" }

// SchemaName returns the name in api/admin.yaml.
func (SearchResult) SchemaName() string { return "Found" }

// SchemaName returns the name in api/admin.yaml.
func (SendRequest) SchemaName() string { return "Request" }

// SchemaName returns the name in api/admin.yaml.
func (SendResult) SchemaName() string { return "Reply" }

// SchemaName returns the name in api/admin.yaml.
func (SkipRequest) SchemaName() string { return "Skip" }

// SchemaName returns the name in api/admin.yaml.
func (TapRequest) SchemaName() string { return "Tap" }

// SchemaName returns the name in api/admin.yaml.
func (TapResult) SchemaName() string { return "Sample" }

// SchemaName returns the name in api/admin.yaml.
func (TappedTuple) SchemaName() string { return "Tapped" }

// SchemaName returns the name in api/admin.yaml.
func (TopologyRequest) SchemaName() string { return "Target" }

// SchemaName returns the name in api/admin.yaml.
func (TopologySource) SchemaName() string { return "Source" }

// SchemaName returns the name in api/admin.yaml.
func (TryRequest) SchemaName() string { return "Try" }
