package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
)

const (
	processName = "chain5"
	chainLength = 5
	docSize     = 200 // bytes of JSON
)

var (
	padding  = strings.Repeat("x", docSize-len(`{"counter":0,"pad":""}`))
	firstDoc = json.RawMessage(`{"counter":0,"pad":"` + padding + `"}`)

	errWrongResult = errors.New("an instance gave a wrong result")
)

// Doc is the value that the chain passes along.
type Doc struct {
	Counter int    `json:"counter"`
	Pad     string `json:"pad"`
}

// Increment is the service behind every step.
func Increment(_ context.Context, doc Doc) (Doc, error) {
	return Doc{Counter: doc.Counter + 1, Pad: doc.Pad}, nil
}

func serviceName(step int) string { return fmt.Sprint("increment", step) }

// servicesOf deals the steps out in turn. Instances start on peer 0, so the first step goes to peer 1.
func servicesOf(peer, peers int) []string {
	var services []string
	for step := 1; step <= chainLength; step++ {
		if step%peers == peer {
			services = append(services, serviceName(step))
		}
	}
	return services
}

func definition(failover bool) api.File {
	var text strings.Builder
	fmt.Fprintf(&text, "process %q {\n  failover = %t\n", processName, failover)
	input := "input"
	for step := 1; step <= chainLength; step++ {
		fmt.Fprintf(&text, "  step \"s%d\" {\n    service = %q\n    input   = %s\n  }\n", step, serviceName(step), input)
		input = fmt.Sprint("step.s", step)
	}
	return api.File{Name: processName + ".hcl", Text: text.String() + "}\n"}
}

// runChain starts one instance, waits for it and checks its result.
func runChain(ctx context.Context, peer api.Backend) error {
	instance, err := peer.Start(ctx, api.StartRequest{Process: processName, Input: firstDoc}, grace)
	if err != nil {
		return err
	}
	if instance.Status != api.Completed {
		return fmt.Errorf("instance %s is %s", instance.ID, instance.Status)
	}
	var doc Doc
	if json.Unmarshal(instance.Output, &doc) != nil || doc != (Doc{Counter: chainLength, Pad: padding}) {
		return fmt.Errorf("%w: %s", errWrongResult, instance.Output)
	}
	return nil
}
