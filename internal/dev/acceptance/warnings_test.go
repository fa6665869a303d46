package acceptance

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestAnUnsafeRuleSetWarnsWhereverItIsSaved(t *testing.T) {
	const objects = `[{table: app.pairs, key: [id]}, {table: app.pairs, key: [id], columns: {id: other/id}}]`
	r := onKfake(t)
	r.exec(`create table app.pairs (id int primary key)`)
	for _, line := range []string{"apply -f - --dry-run", "apply -f -"} {
		applied := r.try(line, "rules: [{name: filed, objects: "+objects+"}]")
		r.contains(r.succeeds(applied), "Created")
		r.contains(applied.err, "Warning: ", "filed", "on_tombstone")
	}

	console := r.serve()
	response, _ := r.request(http.MethodPost, console.url+"/rules/new", "name=typed&objects="+url.QueryEscape(objects))
	cookies := "tidemark_session=" + r.session
	for _, cookie := range response.Header.Values("Set-Cookie") {
		pair, _, _ := strings.Cut(cookie, ";")
		cookies += "; " + pair
	}
	r.contains(r.page(console.url+"/rules", "Cookie", cookies), "Saved", "typed: tombstones will fail")
	r.contains(r.page(console.url+"/rules/"+r.query(`select id from tidemark.rule_sets where name = 'filed'`)), "filed: tombstones will fail")
}
