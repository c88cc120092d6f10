package nodeproto_test

import (
	"testing"

	"tendril/nodeproto"
)

func TestUsageQuotesANodesOddNames(t *testing.T) {
	spec := nodeproto.Spec{Name: "x", Args: []byte(`{"properties":{"a":{"type":"number"},"b\nnode pi (online)":{"type":"string"}}}`)}
	if got, want := spec.Usage(), `{a?: number, "b\nnode pi (online)"?: string}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
