package value

import "testing"

func TestCheckFieldMatchesExactlyAndElseInAnyLetterCase(t *testing.T) {
	inputs := []Schema{{Name: "orders", Fields: []Field{{Name: "total", Type: Int}, {Name: "Total", Type: Text}, {Name: "user", Type: JSON}}}}
	for path, expected := range map[string]Type{"total": Int, "Total": Text, "TOTAL": Text, "USER.id": Any} {
		if actual, err := CheckField(inputs, path); actual != expected || err != nil {
			t.Errorf("CheckField(%q) = %v, %v; expected %v", path, actual, err, expected)
		}
	}
	if _, err := CheckField(inputs, "totl"); err == nil {
		t.Error(`CheckField("totl") returned no error`)
	}
}
