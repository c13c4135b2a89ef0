package expression

import (
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"example.com/headgate/pipeline"
)

// term is a compiled part of an expression.
type term struct {
	eval     func(r *evaluation) any
	typ      pipeline.Type
	path     string // set if the term is only a reference to this field
	constant bool
}

type compiler struct {
	inputs    *pipeline.Declaration
	scope     []variable // variables in scope, with the innermost last
	slotCount int
	nodeCount int
}

// variable is a `let` binding, or "#", the current element of a loop.
type variable struct {
	name string
	slot int
	typ  pipeline.Type
}

func newConstant(value any, typ pipeline.Type) term {
	return term{eval: func(*evaluation) any { return value }, typ: typ, constant: true}
}

// newDerivedTerm returns a term that eval computes from the terms from. If all of those are constant it is folded now,
// so its errors are compile errors.
func newDerivedTerm(typ pipeline.Type, eval func(r *evaluation) any, from ...term) term {
	if slices.ContainsFunc(from, func(t term) bool { return !t.constant }) {
		return term{eval: eval, typ: typ}
	}
	return newConstant(eval(new(evaluation)), typ)
}

func (c *compiler) compile(node ast.Node) term {
	if c.nodeCount++; c.nodeCount > maxNodes { // the parser counts the b of a < b < c once, and it is compiled twice
		fail("the expression has more than the limit of %d parts", maxNodes)
	}
	if path := c.getFieldPath(node); path != "" {
		return c.compileField(path)
	}
	switch n := node.(type) {
	case *ast.NilNode:
		return newConstant(nil, pipeline.Any)
	case *ast.BoolNode:
		return newConstant(n.Value, pipeline.Bool)
	case *ast.IntegerNode:
		return newConstant(int64(n.Value), pipeline.Int)
	case *ast.FloatNode:
		return newConstant(n.Value, pipeline.Float)
	case *ast.StringNode:
		return newConstant(n.Value, pipeline.Text)
	case *ast.IdentifierNode:
		return c.compileVariable(n.Value)
	case *ast.PointerNode:
		return c.compileVariable("#" + n.Name)
	case *ast.ChainNode:
		return c.compile(n.Node) // a?.b equals a.b, because a missing field is already null
	case *ast.UnaryNode:
		return c.compileUnary(n)
	case *ast.BinaryNode:
		return c.compileBinary(n)
	case *ast.ConditionalNode:
		return c.compileConditional(n)
	case *ast.VariableDeclaratorNode:
		return c.compileLet(n)
	case *ast.BuiltinNode:
		return c.compileCall(n.Name, n.Arguments)
	case *ast.CallNode:
		if name, ok := n.Callee.(*ast.IdentifierNode); ok {
			return c.compileCall(name.Value, n.Arguments)
		}
	case *ast.MemberNode:
		from, name := c.compileAs(pipeline.JSON, n.Node), c.compile(n.Property)
		return newDerivedTerm(pipeline.Any, func(r *evaluation) any { return getMember(r, from.eval(r), name.eval(r)) }, from, name)
	case *ast.SliceNode:
		return apply(function{call: slice}, c.compile(n.Node), c.compileOptional(n.From), c.compileOptional(n.To))
	case *ast.ArrayNode:
		return apply(function{typ: pipeline.JSON, call: newList, acceptsNull: true}, c.compileAll(n.Nodes)...)
	case *ast.MapNode:
		var parts []term
		for _, pair := range n.Pairs {
			parts = append(parts, c.compile(pair.(*ast.PairNode).Key), c.compile(pair.(*ast.PairNode).Value))
		}
		return apply(function{typ: pipeline.JSON, call: newObject, acceptsNull: true}, parts...)
	}
	fail("%s is not part of the language", node)
	return term{}
}

func (c *compiler) compileAll(nodes []ast.Node) (terms []term) {
	for _, node := range nodes {
		terms = append(terms, c.compile(node))
	}
	return terms
}

func (c *compiler) compileOptional(node ast.Node) term {
	if node == nil {
		return newConstant(nil, pipeline.Any)
	}
	return c.compile(node)
}

// compileAs compiles node, and fails if its static type is incompatible with expected.
func (c *compiler) compileAs(expected pipeline.Type, node ast.Node) term {
	t := c.compile(node)
	if !isCompatible(t.typ, expected) {
		fail("%s is %s, where %s is needed", node, t.typ, expected)
	}
	return t
}

// getFieldPath returns the field that a node names, such as items.0.price, or "".
func (c *compiler) getFieldPath(node ast.Node) string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		if _, ok := c.findVariable(n.Value); !ok && n.Value != "null" {
			return n.Value
		}
	case *ast.ChainNode:
		return c.getFieldPath(n.Node)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok && callee.Value == "field" {
			if len(n.Arguments) == 1 {
				if name, ok := n.Arguments[0].(*ast.StringNode); ok && name.Value != "" {
					return name.Value
				}
			}
			fail(`field takes a name in quotes, as in field("user-id")`)
		}
	case *ast.MemberNode:
		step := ""
		if name, ok := n.Property.(*ast.StringNode); ok && !strings.Contains(name.Value, ".") {
			step = name.Value
		} else if index, ok := n.Property.(*ast.IntegerNode); ok {
			step = strconv.Itoa(index.Value)
		}
		// The path meta.id is the entry's id, so field("meta").id must read the field and then its member.
		_, isCall := n.Node.(*ast.CallNode)
		if parent := c.getFieldPath(n.Node); parent != "" && step != "" && (!isCall || parent != "meta") {
			return parent + "." + step
		}
	}
	return ""
}

func (c *compiler) compileField(path string) term {
	t := term{typ: must(c.inputs.CheckField(path)), path: path}
	t.eval = func(r *evaluation) any {
		value, _ := r.fields.Field(path)
		return value
	}
	if _, inLoop := c.findVariable("#"); inLoop { // cache the field, so that it is read once for all iterations
		read, slot := t.eval, c.newSlot()
		t.eval = func(r *evaluation) any {
			if r.slots[slot] == nil {
				r.slots[slot] = [1]any{pipeline.DecodeValue(r.chargeValue(read(r)))}
			}
			return r.slots[slot].([1]any)[0]
		}
	}
	return t
}

func (c *compiler) newSlot() int {
	c.slotCount++
	return c.slotCount - 1
}

func (c *compiler) findVariable(name string) (variable, bool) {
	for _, v := range slices.Backward(c.scope) {
		if v.name == name {
			return v, true
		}
	}
	return variable{}, false
}

func (c *compiler) compileVariable(name string) term {
	v, ok := c.findVariable(name)
	if !ok && name == "null" {
		return newConstant(nil, pipeline.Any)
	} else if !ok {
		fail("%s is not part of the language", name)
	}
	return term{eval: func(r *evaluation) any { return r.slots[v.slot] }, typ: v.typ}
}

// compileWithVariable compiles node with the variable name in scope, and returns the variable's slot.
func (c *compiler) compileWithVariable(name string, typ pipeline.Type, node ast.Node) (term, int) {
	slot := c.newSlot()
	c.scope = append(c.scope, variable{name, slot, typ})
	defer func() { c.scope = c.scope[:len(c.scope)-1] }()
	return c.compile(node), slot
}

func (c *compiler) compileLet(n *ast.VariableDeclaratorNode) term {
	value := c.compile(n.Value)
	body, slot := c.compileWithVariable(n.Name, value.typ, n.Expr)
	return term{typ: body.typ, eval: func(r *evaluation) any {
		r.slots[slot] = value.eval(r)
		return body.eval(r)
	}}
}

func (c *compiler) compileConditional(n *ast.ConditionalNode) term {
	if n.Cond == n.Exp1 {
		fail("?: is not part of the language; use ??")
	}
	condition, ifTrue, ifFalse := c.compileAs(pipeline.Bool, n.Cond), c.compile(n.Exp1), c.compile(n.Exp2)
	return term{typ: getCommonType(ifTrue, ifFalse), eval: func(r *evaluation) any {
		if toBool(condition.eval(r)) {
			return ifTrue.eval(r)
		}
		return ifFalse.eval(r)
	}}
}

func isNumeric(t pipeline.Type) bool {
	return t == pipeline.Int || t == pipeline.Float || t == pipeline.Number
}

// isCompatible reports whether a value of static type a may have type b at run time.
func isCompatible(a, b pipeline.Type) bool {
	return a == b || a == pipeline.Any || b == pipeline.Any || isNumeric(a) && isNumeric(b)
}

// getCommonType returns the static type of a value that is either a or b.
func getCommonType(a, b term) pipeline.Type {
	switch {
	case a.constant && a.eval(nil) == nil:
		return b.typ
	case a.typ == b.typ || b.constant && b.eval(nil) == nil:
		return a.typ
	case isNumeric(a.typ) && isNumeric(b.typ):
		return pipeline.Number
	}
	return pipeline.Any
}
