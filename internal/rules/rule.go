// Package rules reads the catalog's rules, and keeps their matches up to date as resources change.
//
//	rule      = "search" class variable {"," class variable} ("register" | "select") variable ["where" any]
//	any       = all {"OR" all}
//	all       = condition {"AND" condition}
//	condition = "(" any ")" | operand ("=" | "!=" | "<" | "<=" | ">" | ">=" | "contains") operand
//	operand   = string | number | variable {"." property ["?" | ".?"]}
//
// A comparison holds if it does for any value on its left and any on its right. Nothing negates, so more
// resources never mean fewer matches; that is why a part of the catalog can answer for a rule.
//
// Parse splits a rule into atomic subrules. A Network shares those among all its rules, and applies
// changes to them. Evaluate goes by the text alone, from scratch.
package rules

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// The limits of one rule.
const (
	maxText         = 8 << 10
	maxVariables    = 8
	maxComparisons  = 64
	maxAlternatives = 64 // once its ORs are multiplied out
	maxPath         = 8
	maxNesting      = 32
)

// Rule does not change once parsed.
type Rule struct {
	variables  []variable
	registered int
	where      *condition // nil for none
	branches   []branch   // a resource matches if it does in any
}

type variable struct{ class, name string }

// condition is a comparison, or else has parts.
type condition struct {
	parts       []*condition
	any         bool
	left, right operand
	op          operator
}

type operand struct {
	variable int // constant for a constant
	path     []string
	text     string
}

const constant = -1

// String returns the same text for rules that differ only in layout, spelling and names of variables.
func (r *Rule) String() string {
	declared := make([]string, len(r.variables))
	for i, v := range r.variables {
		declared[i] = v.class + " " + letter(i)
	}
	text := "search " + strings.Join(declared, ",") + " select " + letter(r.registered)
	if r.where != nil {
		text += " where " + r.where.String()
	}
	return text
}

func letter(variable int) string { return string(rune('a' + variable)) }

func (c *condition) String() string {
	if c.parts == nil {
		return fmt.Sprintf("%s %s %s", c.left, c.op, c.right)
	}
	parts := make([]string, len(c.parts))
	for i, part := range c.parts {
		if parts[i] = part.String(); part.any {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	if c.any {
		return strings.Join(parts, " OR ")
	}
	return strings.Join(parts, " AND ")
}

func (o operand) String() string {
	if o.variable == constant {
		return quote(o.text)
	}
	return strings.Join(append([]string{letter(o.variable)}, o.path...), ".")
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Error is a fault at a place in a rule. Columns count characters, from 1.
type Error struct {
	Line, Column int
	Message      string
}

func (e *Error) Error() string { return fmt.Sprintf("rule:%d:%d: %s", e.Line, e.Column, e.Message) }

func errorAt(text string, offset int, format string, args ...any) *Error {
	before := text[:offset]
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	return &Error{1 + strings.Count(before, "\n"), column, fmt.Sprintf(format, args...)}
}
