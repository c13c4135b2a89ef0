// Reach answers how many different people follow someone who has posted a URL.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"strings"

	"example.com/headgate"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
	"example.com/headgate/sinks"
)

// Post says that a user has posted a URL.
type Post struct {
	URL  string `json:"url" validate:"required"`
	User string `json:"user" validate:"required"`
}

// Follow says who follows a user.
type Follow struct {
	User     string `json:"user" validate:"required"`
	Follower string `json:"follower" validate:"required"`
}

// Question asks for the reach of a URL.
type Question struct {
	URL string `json:"url" validate:"required"`
}

// Reach is a number of people.
type Reach struct {
	Reach int `json:"reach"`
}

// accept is a route that emits each item of its body.
func accept[T any](stream pipeline.Stream[T]) *routes.Route {
	return routes.Post("/"+stream.Describe().Name, func(_ context.Context, r *routes.Request[T]) (routes.Reply, error) {
		return routes.Accept(stream.Emit(r.Body)), nil
	}).Emits(stream)
}

func countFollowers(_ context.Context, follows []Follow) (Reach, error) {
	followers := map[string]bool{}
	for _, f := range follows {
		followers[f.Follower] = true
	}
	return Reach{len(followers)}, nil
}

func addUp(_ context.Context, parts []Reach) (sum Reach, _ error) {
	for _, part := range parts {
		sum.Reach += part.Reach
	}
	return sum, nil
}

func newApp() *headgate.App {
	posts, follows, questions := pipeline.NewStream[Post]("posts"), pipeline.NewStream[Follow]("follows"), pipeline.NewStream[Question]("reach")
	app := headgate.New()
	app.Route(accept(posts), accept(follows), accept(questions).Query(routes.QueryOptions{}))

	load := app.Topology("load")
	load.Bolt("save_posts", sinks.Write("posts", "url", "user"), posts)
	load.Bolt("save_follows", sinks.Write("follows", "user", "follower"), follows)

	t := app.Topology("reach")
	posters := t.Bolt("posters", sinks.Lookup("posts", "url").Rows(), questions)
	t.Bolt("followers", sinks.Lookup("follows", "user").Rows(), posters, pipeline.Parallelism(4))
	// Each follower goes to one task, so the tasks' counts add up.
	parts := pipeline.Reduce(t, "parts", pipeline.NewStream[Follow]("followers").Fields("follower"), countFollowers, pipeline.Parallelism(3))
	pipeline.Reduce(t, "sum", parts.Global(), addUp)
	return app
}

func main() {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		headgate.Main(newApp())
	}
	store := flag.String("store", os.Getenv("HEADGATE_STORE"), "the store's URL, instead of a temporary SQLite file")
	flag.Parse()
	if err := demonstrate(*store, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
