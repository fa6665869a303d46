package convert

import (
	"bytes"
	"regexp"

	"tidemark/internal/model"
)

var (
	// qualifiedName matches a name that begins with its schema.
	qualifiedName = regexp.MustCompile(`^("([^"]|"")+"|[^".(]+)\s*\.`)
	// sqlTypeName matches the types that SQL's grammar names, which take no schema.
	sqlTypeName = regexp.MustCompile(`(?i)^(bigint|bit|boolean|char|character|dec|decimal|double|float|int|integer|interval|national|nchar|numeric|real|smallint|time|timestamp|varchar)($|[\s(\[])`)
)

// spellReference takes the name of a database object, for regclass and its kin. A name with no schema means one of
// PostgreSQL's own objects, since the server would look for any other along its search_path. A number is refused:
// it is stored unchecked, and means another object in each database.
func (c *converter) spellReference(text []byte) ([]byte, error) {
	name := bytes.TrimSpace(text)
	_, isNumber := ParseDigits(name)
	switch {
	case isNumber:
		return nil, model.Refuse(model.Invalid, "an object's number differs between databases; send its name")
	case c.Name == "regnamespace", c.Name == "regrole", qualifiedName.Match(name):
		return name, nil
	case c.Name == "regtype" && sqlTypeName.Match(name):
		return name, nil
	case c.Name == "regclass" && !bytes.HasPrefix(name, []byte("pg_")):
		return nil, model.Refuse(model.Invalid, "the name must have its schema, as in public.orders")
	}
	return append([]byte("pg_catalog."), name...), nil
}
