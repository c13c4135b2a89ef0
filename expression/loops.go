package expression

import (
	"iter"

	"github.com/expr-lang/expr/ast"

	"example.com/headgate/internal/decimal"
	"example.com/headgate/pipeline"
)

// loop is a function of a list and of an expression in which # is each element. A missing list is an empty one.
type loop struct {
	typ pipeline.Type
	// reduce computes the loop's result from each element and the body's value for that element.
	reduce func(results iter.Seq2[any, any]) any
}

var loops = map[string]loop{
	"any": {pipeline.Bool, func(results iter.Seq2[any, any]) any {
		_, found := findFirst(results, true)
		return found
	}},
	"none": {pipeline.Bool, func(results iter.Seq2[any, any]) any {
		_, found := findFirst(results, true)
		return !found
	}},
	"all": {pipeline.Bool, func(results iter.Seq2[any, any]) any {
		_, found := findFirst(results, false)
		return !found
	}},
	"find": {pipeline.Any, func(results iter.Seq2[any, any]) any {
		element, _ := findFirst(results, true)
		return element
	}},

	"filter": {pipeline.JSON, func(results iter.Seq2[any, any]) any { return filterTrue(results) }},
	"count":  {pipeline.Int, func(results iter.Seq2[any, any]) any { return int64(len(filterTrue(results))) }},
	"map": {pipeline.JSON, func(results iter.Seq2[any, any]) any {
		mapped := []any{}
		for _, result := range results {
			mapped = append(mapped, result)
		}
		return mapped
	}},
	"sum": {pipeline.Number, func(results iter.Seq2[any, any]) any {
		var sum any = int64(0)
		for _, result := range results {
			if result != nil {
				sum = must(decimal.Add(sum, result))
			}
		}
		return sum
	}},
}

// findFirst returns the first element whose result equals expected, and whether there is one.
func findFirst(results iter.Seq2[any, any], expected bool) (any, bool) {
	for element, result := range results {
		if toBool(result) == expected {
			return element, true
		}
	}
	return nil, false
}

func filterTrue(results iter.Seq2[any, any]) []any {
	elements := []any{}
	for element, result := range results {
		if toBool(result) {
			elements = append(elements, element)
		}
	}
	return elements
}

func (c *compiler) compileLoop(l loop, nodes []ast.Node) term {
	var each ast.Node = &ast.PointerNode{}
	if len(nodes) > 1 {
		each = nodes[1].(*ast.PredicateNode).Node
	}
	elements, before := c.compileAs(pipeline.JSON, nodes[0]), c.nodeCount
	body, slot := c.compileWithVariable("#", pipeline.Any, each)
	cost := (c.nodeCount - before) * valueCost
	return term{typ: l.typ, eval: func(r *evaluation) any {
		return l.reduce(func(yield func(element, result any) bool) {
			for _, element := range toList(r.chargeValue(elements.eval(r))) {
				r.addCost(cost)
				if r.slots[slot] = element; !yield(element, body.eval(r)) {
					return
				}
			}
		})
	}}
}
