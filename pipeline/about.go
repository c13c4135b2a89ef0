package pipeline

// About describes a component in the catalog, by the tags of a blank field in its struct:
//
//	_ pipeline.About `label:"Greet" help:"Adds a greeting." in:"tuples with a name" out:"the same, greeted; rude: the rest"`
//
// The tags in and out list its streams, separated by ";". Each description follows the stream's name and a colon,
// unless the stream is the only one or the component's own. pure:"true" promises no side effects, so that the console
// may run the component on real events.
//
// Each exported field is a property. Its json tag names it, and it may have help, label, default and validate tags.
type About struct{}
