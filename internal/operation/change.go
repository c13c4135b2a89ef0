// Package operation holds what operators' operations share, whether they run in a gateway or offline: confirmation,
// progress reports and request errors.
package operation

// Confirmation is embedded in each request that deletes data. Without Yes, the operation only describes the change.
type Confirmation struct {
	Yes bool `json:"yes,omitzero" doc:"Make the change. Otherwise it is only described."`
}

// Change is the result of an operation. Summary describes it, and Done is false if it awaits confirmation.
type Change struct {
	Summary string `json:"summary"`
	Done    bool   `json:"done"`
}
