package api

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// schemas describes Go types in JSON Schema, as encoding/json writes them. Each struct is described
// once, under its name.
type schemas struct {
	described map[string]object
	named     map[string]reflect.Type
}

func newSchemas() *schemas { return &schemas{map[string]object{}, map[string]reflect.Type{}} }

// of panics at a type that it cannot describe, which any test of the document reveals.
func (s *schemas) of(t reflect.Type, request bool) object {
	switch t {
	case reflect.TypeFor[json.RawMessage]():
		return object{}
	case reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	}
	switch t.Kind() {
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int:
		return object{"type": "integer"}
	case reflect.Int64, reflect.Uint64:
		return object{"type": "integer", "format": "int64"}
	case reflect.Float64:
		return object{"type": "number", "format": "double"}
	case reflect.Pointer:
		return s.of(t.Elem(), request)
	case reflect.Slice:
		return object{"type": "array", "items": s.of(t.Elem(), request)}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": s.of(t.Elem(), request)}
	case reflect.Struct:
		return object{"$ref": "#/components/schemas/" + s.define(t, request)}
	}
	panic(fmt.Sprintf("the OpenAPI document cannot describe the type %v", t))
}

func (s *schemas) define(t reflect.Type, request bool) (name string) {
	name = strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	if known, ok := s.named[name]; ok {
		if known != t {
			panic(fmt.Sprintf("the OpenAPI document would call both %v and %v %s", known, t, name))
		}
		return name
	}
	s.named[name] = t
	properties, required := object{}, []string{}
	for _, field := range reflect.VisibleFields(t) {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" || key == "-" { // such as an embedded struct, whose fields follow
			continue
		}
		always := !strings.Contains(options, "omit")
		if properties[key] = s.property(field, always, request); always {
			required = append(required, key)
		}
	}
	s.described[name] = object{"type": "object", "properties": properties, "required": required}
	if request { // only answers may have more fields
		s.described[name]["additionalProperties"] = false
	}
	return name
}

func (s *schemas) property(field reflect.StructField, always, request bool) object {
	schema := s.of(field.Type, request)
	if choices, ok := field.Tag.Lookup("enum"); ok {
		schema["enum"] = strings.Split(choices, ",")
	}
	if field.Type.Kind() == reflect.Pointer && always && !request {
		schema = object{"anyOf": []object{schema, {"type": "null"}}}
	}
	schema["description"] = field.Tag.Get("doc")
	return schema
}
