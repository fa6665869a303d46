package convert

import (
	"slices"
	"strings"

	"tidemark/internal/model"
)

// Catalog describes the table that a rule names, or says why it cannot.
type Catalog func(name string) (Table, error)

// Table describes one of the user's tables.
type Table struct {
	// Name has the schema, and is quoted for SQL.
	Name    string
	Columns []Column
	// UniqueKeys lists the column names of each index that an upsert can use, the primary key first.
	UniqueKeys [][]string
	// OtherKeys are unique indexes that ON CONFLICT cannot use as they are.
	OtherKeys []OtherKey
	// Generated lists the columns that cannot be written.
	Generated []string
	// IsAbsent is set, together with an error, for a table that does not exist. Only Name and Refusal are then set.
	IsAbsent bool
	// Borrowed is set for the object of a rule with no table. It says whose type each column has, and Name is a section's.
	Borrowed []BorrowedColumn
	// Refusal, if set, says why rules may not write to the table.
	Refusal error
}

// OtherKey is a unique index that is deferrable, or that has a condition.
type OtherKey struct {
	Columns   []string `json:"columns"`
	Condition string   `json:"condition"`
}

// BorrowedColumn names a column of a section.
type BorrowedColumn struct{ Table, Column string }

// Column is a column that can be written, or a field of a composite type.
type Column struct {
	Name string
	// NameBytes is the name's length in the database's encoding.
	NameBytes int
	// Quoted is the name as SQL needs it.
	Quoted string
	// Type is the declared type, and Base the one under any domains.
	Type string
	Base Type
	// HasDefault is set if leaving the column out can give something other than null.
	HasDefault bool
	// Default is the expression of the column's own default or identity, if it has one.
	Default string
	// Serial is set if that default comes from a sequence.
	Serial bool
	// Fixed is set if the column can never be updated.
	Fixed bool
	// Constrained is set if leaving the column out could break a constraint.
	Constrained bool
}

// Type is a type that is not a domain.
type Type struct {
	// Name is PostgreSQL's own, such as int4. It is empty for an enum, a composite or a range of the user's.
	Name string
	// SQL names the type without a length or a precision. A cast to it never cuts a value, and the assignment
	// after the cast checks the limits.
	SQL    string
	OID    uint32
	IsText bool
	// Delimiter separates values of this type in an array's literal.
	Delimiter byte
	// Modifier is the declared length, precision or fields, as PostgreSQL encodes them. It is -1 if there are none.
	Modifier int32
	// Element is set for an array, Fields for a composite type, Bound for a range, and Range for a multirange.
	Element *Type
	Fields  []Column
	Bound   *Type
	Range   *Type
	// Money is set for the type money.
	Money MoneyFormat
}

// ModifierBias is what the catalog adds, in a Modifier, to a string's length and to a number's precision and scale.
const ModifierBias = 4

// MoneyFormat is how the server reads money under one lc_monetary.
type MoneyFormat struct {
	Locale string
	// Point comes before the fraction, which has so many Places.
	Point  string
	Places int
}

// IsJSON reports whether the type's values are JSON documents.
func (t Type) IsJSON() bool { return kinds[t.Name] == kindJSON }

// Referrer is a table with a foreign key to another.
type Referrer struct {
	Table string
	Links []model.ParentLink
}

// column takes a name as SQL would: exactly, quoted or folded to lower case, and cut if it is too long.
func (t Table) column(name string) (Column, error) {
	for _, spelling := range []string{name, strings.ToLower(name)} {
		i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == spelling || c.Quoted == spelling })
		if i < 0 {
			i = slices.IndexFunc(t.Columns, func(c Column) bool { return c.isCutFrom(strings.Trim(spelling, `"`), c.Name) })
		}
		if i >= 0 {
			return t.Columns[i], nil
		}
	}
	return Column{}, model.Refuse(model.Invalid, "there is no column %v that can be written", name)
}
