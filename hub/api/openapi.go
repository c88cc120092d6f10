package api

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"tendril/hub/access"
	"tendril/hub/httpx"
	"tendril/internal/keys"
	"tendril/internal/version"
	"tendril/nodeproto"
)

type object = map[string]any

// describe serves the OpenAPI document.
func (s *Server) describe(w http.ResponseWriter, _ *http.Request, _ access.Caller) error {
	failure, err := response("application/json", reflect.TypeFor[httpx.Failure]())
	if err != nil {
		return err
	}
	paths := map[string]object{}
	for _, op := range s.operations {
		method, path, _ := strings.Cut(op.pattern, " ")
		success, err := response(op.mediaType, op.output)
		if err != nil {
			return err
		}
		described := object{"summary": op.summary, "responses": object{"200": success, "default": failure}}
		if err := op.describeInput(method, described); err != nil {
			return err
		}
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(method)] = described
	}
	return httpx.Write(w, http.StatusOK, object{
		"openapi":    "3.1.0",
		"info":       object{"title": "Tendril", "version": version.Number},
		"paths":      paths,
		"security":   []object{{"token": []string{}}},
		"components": object{"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
	})
}

func response(mediaType string, body reflect.Type) (object, error) {
	schema := &jsonschema.Schema{}
	var err error
	if body != nil {
		schema, err = jsonschema.ForType(body, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
			reflect.TypeFor[json.RawMessage]():    {},
			reflect.TypeFor[nodeproto.Duration](): {Type: "string"},
			reflect.TypeFor[keys.Fingerprint]():   {Type: "string"},
		}})
	}
	return object{"description": mediaType, "content": object{mediaType: object{"schema": schema}}}, err
}

func (op operation) describeInput(method string, described object) error {
	input := &jsonschema.Schema{}
	if op.input != nil {
		if err := json.Unmarshal(op.input().Args, input); err != nil {
			return err
		}
	}
	parameters := []object{}
	for _, param := range PathParam.FindAllStringSubmatch(op.pattern, -1) {
		parameters = append(parameters, object{"name": param[1], "in": "path", "required": true, "schema": object{"type": "string"}})
		delete(input.Properties, param[1])
		input.Required = slices.DeleteFunc(input.Required, func(name string) bool { return name == param[1] })
	}
	if method == http.MethodPost {
		described["requestBody"] = object{"content": object{"application/json": object{"schema": input}}}
	} else {
		for _, name := range slices.Sorted(maps.Keys(input.Properties)) {
			parameters = append(parameters, object{"name": name, "in": "query", "required": slices.Contains(input.Required, name), "schema": input.Properties[name]})
		}
	}
	described["parameters"] = parameters
	return nil
}
