package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"

	"github.com/osiris-hdb/osiris/node"
)

// afterEachBurst prints a message whenever indexing comes to rest, so that it stays in view.
func afterEachBurst(ctx context.Context, library *node.Node, message string) {
	for wasBusy := false; pause(ctx) == nil; {
		busy := indexing(ctx, library.URL(), library.Token())
		if wasBusy && !busy && ctx.Err() == nil {
			log.Print(message)
		}
		wasBusy = busy
	}
}

// indexing asks a peer's HTTP API whether an update is under way. Without an answer, one may be.
func indexing(ctx context.Context, api, token string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, api+"/v1/instances?process=insert_image&active=true&limit=1", nil)
	if err != nil {
		return true
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return true
	}
	defer response.Body.Close()
	var list struct{ Instances []struct{} }
	return response.StatusCode != http.StatusOK || json.NewDecoder(response.Body).Decode(&list) != nil || len(list.Instances) > 0
}
