package engine

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-playground/validator/v10"

	"example.com/headgate/internal/value"
)

func (i taskInfo) Properties() map[string]any {
	properties := map[string]any{}
	if v := reflect.Indirect(reflect.ValueOf(i.node.component)); v.IsValid() {
		for _, f := range value.ListStructFields(v.Type()) {
			if value, err := v.FieldByIndexErr(f.Index); err == nil {
				properties[f.Name] = value.Interface()
			}
		}
	}
	return properties
}

// checkProperties applies a component's validate tags.
func checkProperties(component any) error {
	var violations validator.ValidationErrors
	if !errors.As(propertyValidator.Struct(component), &violations) {
		return nil // valid, or a function, which has no properties
	}
	var messages []string
	for _, f := range violations {
		if strings.HasPrefix(f.Tag(), "required") {
			messages = append(messages, fmt.Sprintf("property %q is required", f.Field()))
		} else {
			messages = append(messages, fmt.Sprintf("property %q is %v, but must be %s %s", f.Field(), f.Value(), f.Tag(), f.Param()))
		}
	}
	return errors.New(strings.Join(messages, "; "))
}

var propertyValidator = func() *validator.Validate {
	v := validator.New(validator.WithRequiredStructEnabled())
	v.RegisterTagNameFunc(value.JSONName)
	return v
}()
