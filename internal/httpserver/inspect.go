package httpserver

import (
	"example.com/headgate/internal/handle"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// CheckRoute returns an error if the path, handler or options of route are invalid.
func CheckRoute(route *routes.Route) error {
	_, err := compileEndpoints(route)
	return err
}

// GetStreams returns the streams that [routes.Route.Emits] declared, or that [routes.Route.StreamBy] selects among.
func GetStreams(route *routes.Route) (streams []pipeline.Schema) {
	spec := handle.Pointer(route)
	if spec.SelectStream == nil {
		return spec.Streams
	}
	for _, name := range spec.SelectableStreams {
		stream := spec.Streams[0]
		stream.Name = name
		streams = append(streams, stream)
	}
	return streams
}

// IsPublic reports whether [routes.Route.Public] was called on route.
func IsPublic(route *routes.Route) bool { return handle.Pointer(route).Public }

// HasAuth reports whether [routes.Route.Auth] was called on route.
func HasAuth(route *routes.Route) bool { return handle.Pointer(route).Auth != nil }

// IsQuery reports whether [routes.Route.Query] was called on route.
func IsQuery(route *routes.Route) bool { return handle.Pointer(route).Query != nil }

// IsCall reports whether route comes from [NewCallRoute].
func IsCall(route *routes.Route) bool { return handle.Pointer(route).ResultType != nil }

// MakesDeadLetters reports whether route emits its invalid items on [Rejections].
func MakesDeadLetters(route *routes.Route) bool { return handle.Pointer(route).DeadLetterInvalid }
