package decimal

import (
	"cmp"
	"math"
	"math/big"
)

// maxCoefficient bounds an integer of 15 digits. A float64 holds any decimal of that many digits, in the sense that printing
// it gives the decimal back.
const maxCoefficient = 1e15

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// Apply computes op(a, b) on fractions.
func Apply(op func(z, x, y *big.Rat) *big.Rat, a, b any) (any, error) {
	x, errA := Rat(a)
	y, errB := Rat(b)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	return Number(op(x, x, y))
}

// Add returns the exact decimal sum of a and b: 0.1 + 0.2 is 0.3, and the order of additions does not matter.
func Add(a, b any) (any, error) {
	x, isIntA := a.(int64)
	y, isIntB := b.(int64)
	if sum := x + y; isIntA && isIntB && (sum > x) == (y > 0) {
		return sum, nil
	}
	if x, y, divisor, ok := alignScales(a, b); ok && math.Abs(x+y) < maxCoefficient {
		return (x + y) / divisor, nil
	}
	return Apply((*big.Rat).Add, a, b)
}

// Subtract returns the exact decimal difference a - b.
func Subtract(a, b any) (any, error) {
	x, isIntA := a.(int64)
	y, isIntB := b.(int64)
	if isIntA && isIntB && (x-y < x) == (y > 0) {
		return x - y, nil
	}
	if x, y, divisor, ok := alignScales(a, b); ok && math.Abs(x-y) < maxCoefficient {
		return (x - y) / divisor, nil
	}
	return Apply((*big.Rat).Sub, a, b)
}

// Multiply returns the exact decimal product of a and b.
func Multiply(a, b any) (any, error) {
	x, isIntA := a.(int64)
	y, isIntB := b.(int64)
	if isIntA && isIntB && math.Abs(float64(x)*float64(y)) < 1<<62 {
		return x * y, nil
	}
	coefficientA, scaleA, okA := toScaledInteger(a)
	coefficientB, scaleB, okB := toScaledInteger(b)
	if product := coefficientA * coefficientB; okA && okB && product != 0 && math.Abs(product) < maxCoefficient { // a float64 zero could be -0
		return product / powersOfTen[scaleA+scaleB], nil
	}
	return Apply((*big.Rat).Mul, a, b)
}

// Divide returns the exact decimal quotient a / b, rounded to the nearest float64. b must not be zero.
func Divide(a, b any) (any, error) {
	if x, y, _, ok := alignScales(a, b); ok && x != 0 {
		return x / y, nil
	}
	x, errA := Rat(a)
	y, errB := Rat(b)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	quotient, _ := x.Quo(x, y).Float64()
	return Finite(quotient)
}

// toScaledInteger returns the integer coefficient and the scale for which value is coefficient / 10^scale, if value has
// at most 15 digits and 9 decimal places. Arithmetic on such integers is exact in a float64, and so needs no big.Rat.
func toScaledInteger(value any) (coefficient float64, scale int, ok bool) {
	f, ok := toExactFloat(value)
	for ; ok && scale <= 9; scale++ {
		if coefficient = math.RoundToEven(f * powersOfTen[scale]); coefficient/powersOfTen[scale] == f {
			return coefficient, scale, math.Abs(coefficient) < maxCoefficient
		}
	}
	return 0, 0, false
}

// alignScales returns integers of at most 15 digits, and a power of ten, such that a is x/divisor and b is y/divisor.
func alignScales(a, b any) (x, y, divisor float64, ok bool) {
	x, scaleA, okA := toScaledInteger(a)
	y, scaleB, okB := toScaledInteger(b)
	scale := max(scaleA, scaleB)
	x, y = x*powersOfTen[scale-scaleA], y*powersOfTen[scale-scaleB]
	return x, y, powersOfTen[scale], okA && okB && math.Abs(x) < maxCoefficient && math.Abs(y) < maxCoefficient
}
