package expression

import (
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"example.com/headgate/internal/decimal"
	"example.com/headgate/pipeline"
)

func (c *compiler) compileUnary(n *ast.UnaryNode) term {
	if n.Operator == "-" || n.Operator == "+" {
		return arithmetic(n.Operator, newConstant(int64(0), pipeline.Int), c.compileAs(pipeline.Number, n.Node))
	}
	a := c.compileAs(pipeline.Bool, n.Node)
	return newDerivedTerm(pipeline.Bool, func(r *evaluation) any { return !toBool(a.eval(r)) }, a)
}

func (c *compiler) compileBinary(n *ast.BinaryNode) term {
	op := n.Operator
	if shortCircuitValue := op == "or" || op == "||"; shortCircuitValue || op == "and" || op == "&&" {
		a, b := c.compileAs(pipeline.Bool, n.Left), c.compileAs(pipeline.Bool, n.Right)
		return newDerivedTerm(pipeline.Bool, func(r *evaluation) any {
			if toBool(a.eval(r)) == shortCircuitValue {
				return shortCircuitValue
			}
			return toBool(b.eval(r))
		}, a, b)
	}
	a, b := c.compile(n.Left), c.compile(n.Right)
	switch op {
	case "??":
		return newDerivedTerm(getCommonType(a, b), func(r *evaluation) any {
			if value := a.eval(r); value != nil {
				return value
			}
			return b.eval(r)
		}, a, b)
	case "==", "!=":
		checkComparable(n, a, b)
		return newBinaryTerm(pipeline.Bool, a, b, func(x, y any) any { return equal(x, y) == (op == "==") })
	case "<", "<=", ">", ">=":
		checkComparable(n, a, b)
		resultByOrder := [3]bool{op[0] == '<', len(op) == 2, op[0] == '>'}
		return newPredicateTerm(a, b, func(x, y any) bool { return resultByOrder[1+must(decimal.Compare(x, y))] })
	case "in":
		return newBinaryTerm(pipeline.Bool, a, b, func(x, y any) any { return contains(y, x) })
	case "contains":
		return newPredicateTerm(a, b, contains)
	case "startsWith":
		return newPredicateTerm(a, b, func(x, y any) bool { return strings.HasPrefix(toText(x), toText(y)) })
	case "endsWith":
		return newPredicateTerm(a, b, func(x, y any) bool { return strings.HasSuffix(toText(x), toText(y)) })
	case "matches":
		if !b.constant { // a pattern from a field would let input choose the regular expression
			fail("matches takes a pattern in quotes")
		}
		pattern := must(regexp.Compile(toText(b.eval(nil))))
		return newPredicateTerm(a, b, func(x, _ any) bool { return pattern.MatchString(toText(x)) })
	case "..":
		fail(".. is not part of the language; write a range as 1 <= n <= 9")
	}
	return arithmetic(op, a, b)
}

// checkComparable fails if the static types of a and b cannot be compared, or if a constant that is compared with a
// time is not a valid time.
func checkComparable(n *ast.BinaryNode, a, b term) {
	for _, pair := range [][2]term{{a, b}, {b, a}} {
		if typ, other := pair[0].typ, pair[1]; typ == pipeline.Time && other.constant && other.eval(nil) != nil {
			toTime(other.eval(nil))
			return
		} else if typ == pipeline.Time && other.typ != pipeline.Bool || typ == pipeline.UUID && other.typ == pipeline.Text {
			return
		}
	}
	if !isCompatible(a.typ, b.typ) {
		fail("%s compares %s with %s", n, a.typ, b.typ)
	}
}

func newBinaryTerm(typ pipeline.Type, a, b term, op func(x, y any) any) term {
	return newDerivedTerm(typ, func(r *evaluation) any { return op(r.chargeValue(a.eval(r)), r.chargeValue(b.eval(r))) }, a, b)
}

// newPredicateTerm returns a term that applies op to a and b, and is false if either is null.
func newPredicateTerm(a, b term, op func(x, y any) bool) term {
	return newBinaryTerm(pipeline.Bool, a, b, func(x, y any) any { return x != nil && y != nil && op(x, y) })
}

func equal(a, b any) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	a, b = pipeline.DecodeValue(a), pipeline.DecodeValue(b)
	switch x := a.(type) {
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, equal)
	case map[string]any:
		y, ok := b.(map[string]any)
		return ok && maps.EqualFunc(x, y, equal)
	case []byte:
		y, ok := b.([]byte)
		return ok && slices.Equal(x, y)
	}
	order, err := decimal.Compare(a, b)
	return err == nil && order == 0
}

// contains reports whether part is an element of the list whole, a key of the object whole, or a substring of the
// string whole.
func contains(whole, part any) bool {
	switch v := pipeline.DecodeValue(whole).(type) {
	case string:
		return part != nil && strings.Contains(v, toText(part))
	case map[string]any:
		_, ok := v[formatValue(part)]
		return ok && part != nil
	default:
		part = pipeline.DecodeValue(part)
		return slices.ContainsFunc(toList(v), func(element any) bool { return equal(element, part) })
	}
}

func arithmetic(op string, a, b term) term {
	typ := arithmeticType(op, getOperandType(a), getOperandType(b))
	return newBinaryTerm(typ, a, b, func(x, y any) any {
		if x == nil || y == nil {
			return nil
		}
		if at, ok := x.(time.Time); ok && (op == "+" || op == "-") {
			return addToTime(op, at, y)
		}
		if s, ok := x.(string); ok && op == "+" {
			return s + toText(y)
		}
		result := calculate(op, x, y)
		if _, isFloat := result.(float64); typ == pipeline.Float && !isFloat {
			return must(decimal.Finite(must(decimal.Float(result))))
		}
		return result
	})
}

// getOperandType returns t's static type in arithmetic. A constant such as 1.2 is an exact decimal, so it does not make
// the result a float64, as a field that is declared as one does.
func getOperandType(t term) pipeline.Type {
	if t.constant && t.typ == pipeline.Float {
		return pipeline.Number
	}
	return t.typ
}

// arithmeticType returns the static type of a op b, and fails if op does not apply to those types.
func arithmeticType(op string, a, b pipeline.Type) pipeline.Type {
	switch {
	case a == pipeline.Time && (op == "+" || op == "-") && isNumeric(b):
		return pipeline.Time
	case a == pipeline.Time && op == "-" && b != pipeline.Any:
		return pipeline.Float
	case op == "+" && (a == pipeline.Text && isCompatible(b, a) || b == pipeline.Text && isCompatible(a, b)):
		return pipeline.Text
	case (op == "+" || op == "-") && (a == pipeline.Any || a == pipeline.Time && b == pipeline.Any):
		return pipeline.Any
	case !isCompatible(a, pipeline.Number) || !isCompatible(b, pipeline.Number):
		fail("%s does not apply to %s and %s", op, a, b)
	case op == "/" || op == "**" || op == "^" || a == pipeline.Float || b == pipeline.Float:
		return pipeline.Float
	case a == pipeline.Int && b == pipeline.Int:
		return pipeline.Int
	}
	return pipeline.Number
}

// calculate applies the arithmetic operator op. The result is exact in decimal, except that a quotient and a power are
// float64s.
func calculate(op string, a, b any) any {
	if (op == "/" || op == "%") && equal(b, int64(0)) {
		fail("the expression divides by zero")
	}
	switch op {
	case "+":
		return must(decimal.Add(a, b))
	case "-":
		return must(decimal.Subtract(a, b))
	case "*":
		return must(decimal.Multiply(a, b))
	case "/":
		return must(decimal.Divide(a, b))
	case "%":
		return calculateRemainder(a, b)
	}
	return must(decimal.Finite(math.Pow(must(decimal.Float(a)), must(decimal.Float(b)))))
}

func calculateRemainder(a, b any) any {
	if x, ok := a.(int64); ok {
		if y, ok := b.(int64); ok {
			return x % y
		}
	}
	return must(decimal.Apply(func(z, x, y *big.Rat) *big.Rat {
		quotient := truncate(new(big.Rat).Quo(x, y))
		return z.Sub(x, quotient.Mul(quotient, y))
	}, a, b))
}
