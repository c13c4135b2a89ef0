package headgatetest_test

import (
	"testing"

	"example.com/headgate"
	"example.com/headgate/headgatetest"
)

func Example() {
	var t *testing.T // the calling test's *testing.T

	g := headgatetest.Start(t, headgate.New())
	g.Post("/activity.json", `{"actor":"ada","verb":"post"}`)
	g.Restart()
	if rows := g.Rows("SELECT verb FROM activities"); len(rows) != 1 || rows[0]["verb"] != "post" {
		t.Errorf("the table has %v", rows)
	}
}
