package acceptance

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (r *rig) readKey(name string) string {
	r.Helper()
	key, err := os.ReadFile(filepath.Join(r.dataDir, name))
	r.check(err)
	return string(key)
}

func (r *rig) writeKey(name, key string) {
	r.Helper()
	r.check(os.WriteFile(filepath.Join(r.dataDir, name), []byte(key), 0o600))
}

func (r *rig) readiness(console server) string {
	r.Helper()
	answer, text := r.request(http.MethodGet, console.url+"/readyz", "")
	return fmt.Sprint(answer.Status[:3], " ", strings.TrimSpace(text))
}

func TestRekeyLosesNothingWhenKilledAndStopsNoBus(t *testing.T) {
	r, s := withService(t, "30s")
	oldKey, serversDir := r.readKey("secret.key"), r.dataDir
	console := r.serveStarted()
	sent := 0
	deliver := func() {
		t.Helper()
		sent++
		r.send(fmt.Sprint("message-", sent))
		r.awaitContains(s.bodies, fmt.Sprint("message-", sent))
		seen := s.seen()
		r.equal("the module's secret", seen[len(seen)-1].header.Get("Authorization"), "Bearer s3cret")
	}
	deliver()

	// The command runs as if on another host, so the server can learn the new key only from the database.
	r.dataDir = t.TempDir()
	r.writeKey("secret.key", oldKey)
	const headers = `select headers::text from tidemark.modules`
	before := r.query(headers)

	// It is killed when it has rewritten the secrets, and has yet to commit.
	r.exec(`
		create function app.stall() returns trigger language plpgsql set lock_timeout = 0 as 'begin perform pg_advisory_xact_lock(7); return new; end';
		create trigger stall before insert on tidemark.retired_keys for each row execute function app.stall()`)
	blocker, err := r.admin.Begin(r.Context())
	r.check(err)
	defer func() { _ = blocker.Rollback(r.Context()) }()
	_, err = blocker.Exec(r.Context(), `select pg_advisory_xact_lock(7)`)
	r.check(err)
	killed := spawn(t, r.arguments("rekey")...)
	r.await(`select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'advisory' and query like '%retired_keys%'`, "1")
	killed.Kill()
	r.check(blocker.Rollback(r.Context()))
	r.exec(`drop trigger stall on tidemark.retired_keys`)
	r.expect(headers, before)
	r.equal("the key after the kill", r.readKey("secret.key"), oldKey)
	r.equal("readiness after the kill", r.readiness(console), "200 ok")
	deliver()

	newKey := r.readKey("secret.key.new")
	r.contains(r.tidemark("rekey"), "Secrets encrypted with the new one: 1")
	r.equal("the key", r.readKey("secret.key"), newKey)
	r.equal("the key of earlier backups", r.readKey("secret.key.old-1"), oldKey)
	deliver()

	// These are the files of a command that was killed just after its commit.
	r.writeKey("secret.key", oldKey)
	r.writeKey("secret.key.new", newKey)
	r.refused(r.try("rekey --finish", ""), "was given the old key")
	r.contains(r.tidemark("rekey"), "already encrypted with that key")
	r.equal("the key", r.readKey("secret.key"), newKey)

	// The test waits for the server to learn the key, in place of the ten seconds that the command would give it.
	r.awaitContains(console.log.String, "give it the new key before its next start")
	r.exec(`update tidemark.retired_keys set retired_at = retired_at - interval '1 hour'`)
	r.contains(r.tidemark("rekey --finish"), "Finished")
	deliver()
	r.contains(r.readiness(console), "200 ok, with a warning", "give it the new key before its next start")
	r.equal("what a command with the new key says", r.try("status", "").err, "")
	console.stop()
	if log := console.log.String(); strings.Contains(log, "wrong secret key") || strings.Contains(log, "does not have the key") {
		t.Errorf("the server was without the key:\n%s", log)
	}

	r.tidemark("stop ~g")
	r.dataDir = serversDir
	console = r.serve()
	r.contains(console.log.String(), "has the wrong secret key")
	r.contains(r.readiness(console), "200 ok, with a warning", "has the wrong secret key")
	_, page := r.request(http.MethodGet, console.url+"/disk", "")
	r.contains(page, "has the wrong secret key", "Finished messages take")
}

func TestProduceWritesOneMessageAsItIsGiven(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume(appends)
	r.contains(r.succeeds(r.try("produce main ~t --key k --header a=1:2 --header b:x=y", "two\r\nlines\n")), "offset 0")
	r.equal("the receipt", r.listed("produce main ~t --value= --key= --partition 0", "topic", "partition", "offset"), "~t 0 1")
	r.tidemark("produce main ~t --tombstone")

	r.refused(r.try("produce main ~t", ""), "the input is empty")
	r.refused(r.try("produce main ~t", strings.Repeat("x", 16<<20+1)), "larger than 16 MiB")
	r.refused(r.try("produce main ~t --partition 1", "x"), "has no partition 1")
	r.refused(r.try("produce main ~missing", "x"), "~missing")
	for _, flags := range []string{"--value x --tombstone", "--value x -f x", "--header x", "--partition -1"} {
		r.equal("the exit status with "+flags, fmt.Sprint(r.try("produce main ~t "+flags, "x").status), "2")
	}
	r.equal("the topic", r.listed("messages main ~t --from oldest", "key", "value"), "k two\r\nlines\n;  ; null null")
	r.contains(r.tidemark("messages main ~t --from oldest --json"), `{"key":"a","value":"1:2"},{"key":"b","value":"x=y"}`)
}

func TestUsersAreListedAndRemovedByName(t *testing.T) {
	r := onKfake(t)
	r.tidemark("migrate")
	r.exec(`
		insert into tidemark.users (name, role, password_hash) values ('ann', 'admin', ''), ('bob', 'viewer', '');
		insert into tidemark.users (name, role, password_hash, issuer, subject) values ('cy', 'operator', '', 'http://127.0.0.1:1', 's-1')`)
	r.contains(r.listed("user list", "name", "role", "signed_in_at", "subject"), "ann admin null null", "bob viewer null null", "cy operator null s-1")
	r.refused(r.try("user remove ann", ""), "only")
	r.refused(r.try("user remove eve", ""), "there is no user named eve")
	r.tidemark("user remove BOB")
	r.equal("the users", r.listed("user list", "name", "role"), "ann admin; cy operator")
	r.contains(r.try("user remove cy", "").err, "can sign on again")
	r.equal("the users", r.listed("user list", "name"), "ann")
}

func TestProduceSendsTextInTheEncodingThatTheTopicIsReadIn(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume(`topics: [{topic: ~t, encoding: windows-1251, handler: {module: compiled, method: append}}]`)
	r.tidemark("produce main ~t --value Ёж")
	r.succeeds(r.try("produce main ~t", "Ёж"))
	r.refused(r.try("produce main ~t --value ₽", ""), "windows-1251 has no character ₽")
	r.equal("the text and the bytes", r.listed("messages main ~t --from oldest", "value"), "null; Ёж")
	r.contains(r.tidemark("messages main ~t --from oldest --json"), `"value_base64":"qOY="`)
}
