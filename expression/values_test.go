package expression_test

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/headgate/expression"
	"example.com/headgate/pipeline"
)

func TestOrdinaryValuesGiveExactResults(t *testing.T) {
	event := pipeline.Object(`{"items":[{"Price":1.1,"qty":3},{"price":19.9,"QTY":3}],"Total":5,"n":1,"N":2,"user":{"Name":"ada"},
		"empty":"","blank":" ","status":9,"code":4,"labels":{"app-name":"cart"},"long":1234567890123456.0}`)
	for source, expected := range map[string]string{
		`sum(items, .price * .qty)`: `63`, `0.3 - 0.1`: `0.2`, `0.3 / 0.1`: `3`, `1 / 3`: `0.3333333333333333`, `0.7 % 0.2`: `0.1`,
		`int(4.35 * 100)`: `435`, `round(1.15 * 1.1, 2)`: `1.27`, `0 * -1.5`: `0`, `string(long)`: `"1234567890123456"`,
		`total`: `5`, `[n, N]`: `[1,2]`, `USER.name`: `"ada"`, `user["NA" + "ME"]`: `"ada"`,
		`number(empty)`: `null`, `int(blank)`: `null`, `time(empty)`: `null`, `bucket(empty, "1h")`: `null`, `empty == null`: `false`,
		`status - code`: `5`, `status-1`: `8`, `status-len(empty)`: `9`, `let c = 2; status-c`: `7`, `labels["app-name"]`: `"cart"`,
		`"status-code"`: `"status-code"`, `sum(items, .qty-.qty)`: `0`,
	} {
		actual, err := eval(source, event)
		assert.NoError(t, err, source)
		assert.Equal(t, expected, actual, source)
	}
}

func TestAHyphenatedNameIsRefusedWithItsSpelling(t *testing.T) {
	for source, spelling := range map[string]string{
		`status-code >= 500`: `field("status-code")`, `2 * x-request-id`: `field("x-request-id")`, `opt-in`: `field("opt-in")`,
		`in-stock`: `field("in-stock")`, `labels.app-name`: `["app-name"]`, `any(items, .unit-price > 1)`: `["unit-price"]`,
	} {
		_, err := expression.Compile(source)
		assert.ErrorContains(t, err, spelling, source)
	}
	_, err := expression.Compile(`gross-tax`, pipeline.Schema{Fields: []pipeline.Field{{Name: "gross"}, {Name: "tax"}}})
	assert.NoError(t, err, "both fields are declared")
}

func TestDecimalArithmeticAgreesWithFractions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		drawDecimal := func(name string) (string, *big.Rat) {
			text := fmt.Sprintf("%de%d", rapid.Int64().Draw(t, name)>>rapid.IntRange(0, 62).Draw(t, "shift"), rapid.IntRange(-12, 3).Draw(t, "exponent"))
			r, _ := new(big.Rat).SetString(text)
			return text, r
		}
		textA, a := drawDecimal("a")
		textB, b := drawDecimal("b")
		expected := map[string]*big.Rat{"a + b": new(big.Rat).Add(a, b), "a - b": new(big.Rat).Sub(a, b), "a * b": new(big.Rat).Mul(a, b)}
		if b.Sign() != 0 {
			quotient, _ := new(big.Rat).Quo(a, b).Float64()
			expected["a / b"], _ = new(big.Rat).SetString(fmt.Sprint(quotient))
		}
		for source, result := range expected {
			text, err := eval(source, pipeline.Object(fmt.Sprintf(`{"a":%s,"b":%s}`, textA, textB)))
			require.NoError(t, err)
			actual, _ := new(big.Rat).SetString(text)
			require.Zero(t, result.Cmp(actual), "%s gave %s", source, text)
		}
	})
}
