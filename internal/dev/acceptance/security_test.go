package acceptance

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"tidemark/internal/dev/testenv"
)

// connection is a cluster's node and its parameters, as name, value, name, value.
type connection struct {
	node       string
	parameters []string
}

func (c connection) with(parameters ...string) connection {
	merged := parameters
	for i := 0; i < len(c.parameters); i += 2 {
		if !slices.Contains(parameters, c.parameters[i]) {
			merged = append(merged, c.parameters[i:i+2]...)
		}
	}
	return connection{c.node, merged}
}

func (c connection) yaml() string {
	var pairs []string
	for i := 0; i < len(c.parameters); i += 2 {
		pairs = append(pairs, fmt.Sprintf("%s: %q", c.parameters[i], c.parameters[i+1]))
	}
	return fmt.Sprintf("clusters: [{name: main, nodes: [%q], parameters: {%s}}]", c.node, strings.Join(pairs, ", "))
}

func (c connection) form() url.Values {
	form := url.Values{"name": {"main"}, "nodes": {c.node}}
	for i := 0; i < len(c.parameters); i += 2 {
		form.Set(fmt.Sprintf("parameters.%d.key", i/2), c.parameters[i])
		form.Set(fmt.Sprintf("parameters.%d.value", i/2), c.parameters[i+1])
	}
	return form
}

func (r *rig) certificate(name string, issuer *testenv.Certificate) *testenv.Certificate {
	r.Helper()
	certificate, err := testenv.NewCertificate(name, issuer)
	r.check(err)
	return certificate
}

// securedConnections returns a working SCRAM login and a working client certificate.
func (r *rig) securedConnections() (secured *testenv.Secured, scram, mutual connection) {
	secured = testenv.SharedApacheKafka(r).Secured
	client := r.certificate("client", secured.Authority)
	scram = connection{secured.Login, []string{
		"security.protocol", "SASL_SSL", "ssl.ca.pem", secured.Authority.PEM(),
		"sasl.mechanism", "SCRAM-SHA-512", "sasl.username", testenv.KafkaUser, "sasl.password", testenv.KafkaPassword,
	}}
	return secured, scram, connection{secured.Mutual, []string{
		"security.protocol", "SSL", "ssl.ca.pem", secured.Authority.PEM(), "ssl.certificate.pem", client.PEM(), "ssl.key.pem", client.KeyPEM(),
	}}
}

// tokenEndpoint gives unsigned tokens to the one client that it knows.
func (r *rig) tokenEndpoint() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if client, secret, _ := request.BasicAuth(); client != "erp" || secret != "s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"invalid_client","error_description":"the secret is s3cret"}`)
			return
		}
		encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
		claims := fmt.Sprintf(`{"sub":"erp","iat":%d,"exp":%d}`, time.Now().Unix()-60, time.Now().Unix()+3600)
		fmt.Fprintf(w, `{"access_token":"%s.%s.","token_type":"bearer","expires_in":3600}`, encode(`{"alg":"none"}`), encode(claims))
	}))
	r.Cleanup(server.Close)
	return server.URL
}

func TestSecuredListenersOfApacheKafkaAreRead(t *testing.T) {
	r := onApache(t)
	secured, scram, mutual := r.securedConnections()
	client, stranger := r.certificate("client", secured.Authority), r.certificate("another authority", nil)
	keystore, err := pkcs12.Modern.Encode(client.Key, client.Certificate, nil, "s3cret")
	r.check(err)
	encrypted, err := pkcs8.MarshalPrivateKey(client.Key, []byte("s3cret"), nil)
	r.check(err)
	binaryFile := func(content []byte) string {
		path := r.writeFile("")
		r.check(os.WriteFile(path, content, 0o600))
		return path
	}
	_, port, _ := net.SplitHostPort(secured.Login)

	r.createTopic("~t", 1)
	for name, c := range map[string]connection{
		"SCRAM": scram, "PLAIN": scram.with("sasl.mechanism", "PLAIN"), "mutual TLS": mutual,
		"OAUTHBEARER": scram.with("sasl.mechanism", "OAUTHBEARER", "sasl.oauthbearer.method", "oidc", "sasl.oauthbearer.token.endpoint.url", r.tokenEndpoint(),
			"sasl.oauthbearer.client.id", "erp", "sasl.oauthbearer.client.secret", "s3cret"),
		"PEM pasted as one line": scram.with("ssl.ca.pem", strings.ReplaceAll(secured.Authority.PEM(), "\n", " ")),
		"a CA in a DER file":     scram.with("ssl.ca.pem", "", "ssl.ca.location", binaryFile(secured.Authority.Raw)),
		"no verification":        scram.with("ssl.ca.pem", stranger.PEM(), "enable.ssl.certificate.verification", "false"),
		"another host name":      connection{"localhost:" + port, scram.parameters}.with("ssl.endpoint.identification.algorithm", "none"),
		"a keystore":             mutual.with("ssl.certificate.pem", "", "ssl.key.pem", "", "ssl.keystore.location", binaryFile(keystore), "ssl.keystore.password", "s3cret"),
		"an encrypted key": mutual.with("ssl.certificate.pem", client.PEM(), "ssl.key.password", "s3cret",
			"ssl.key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: encrypted}))),
	} {
		r.exec(`update tidemark.clusters set parameters = '[]'`)
		_, rest, _ := strings.Cut(r.file("", appends), "\n")
		r.apply(c.yaml() + "\n" + rest)
		r.send(name)
		r.tidemark("run ~g")
		r.expect(`select body from app.calls order by n desc limit 1`, name)
	}
}

var tags = regexp.MustCompile(`(\s|<[^>]*>)+`)

// plainText is a page as it reads.
func plainText(page string) string { return html.UnescapeString(tags.ReplaceAllString(page, " ")) }

func TestTheConnectionTestNamesTheStageThatFails(t *testing.T) {
	r := onApache(t)
	secured, scram, mutual := r.securedConnections()
	stranger := r.certificate("another authority", nil)
	impostor := r.certificate("client", stranger)
	_, port, _ := net.SplitHostPort(secured.Login)
	r.createTopic("~t", 1)
	r.consume(appends)
	console := r.serve()
	test := func(c connection) string {
		form := c.form()
		form.Set("do", "test")
		_, page := r.request(http.MethodPost, console.url+"/clusters/1", form.Encode())
		if strings.Contains(page, "s3cret") || strings.Contains(page, "PRIVATE KEY") {
			t.Errorf("a secret shows in:\n%s", page)
		}
		return plainText(page)
	}

	for _, c := range []struct {
		connection
		finding string
	}{
		{scram, "Rights topics visible"},
		{mutual, "Rights topics visible"},
		{connection{"kafka..invalid:9092", nil}, "DNS: failed"}, // A malformed name is refused without a look-up.
		{connection{secured.Advertised, nil}, "TCP: failed"},
		{scram.with("ssl.ca.pem", stranger.PEM()), "TLS: failed the handshake failed; check the CA"},
		{scram.with("ssl.ca.pem", stranger.PEM(), "ssl.endpoint.identification.algorithm", "none"), "unknown authority"},
		{connection{"localhost:" + port, scram.parameters}, "TLS: failed"},
		{mutual.with("ssl.certificate.pem", impostor.PEM(), "ssl.key.pem", impostor.KeyPEM()), "TLS: failed"},
		{connection{secured.Login, nil}, "TLS: failed the port does not speak plain Kafka"},
		{connection{r.address, scram.parameters}, "TLS: failed"},
		{scram.with("sasl.password", "s3cret-but-wrong"), "Sign-in: failed the broker refused the login"},
		{scram.with("security.protocol", "SSL"), "Sign-in: failed the broker hung up"},
		{scram.with("sasl.mechanism", "OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url", r.tokenEndpoint(),
			"sasl.oauthbearer.client.id", "erp", "sasl.oauthbearer.client.secret", "wrong"), "the token endpoint gave no token: invalid_client"},
		{connection{secured.Misleading, nil}, "Advertised address: failed broker 1 tells clients to use " + secured.Advertised},
	} {
		r.contains(test(c.connection), c.finding)
	}

	_, err := r.kadm.CreateACLs(t.Context(), kadm.NewACLs().Topics(r.named("~t")).ResourcePatternType(kadm.ACLPatternLiteral).
		Allow("User:"+testenv.KafkaUser).AllowHosts().Operations(kadm.OpDescribe))
	r.check(err)
	r.awaitContains(func() string { return test(scram) }, "Rights: failed this login may not read topic ~t")
}

func TestABusThatCannotConnectSaysWhatToChange(t *testing.T) {
	r := onApache(t)
	secured, scram, _ := r.securedConnections()
	_, consumers, _ := strings.Cut(r.file("", appends), "\n")
	for _, c := range []struct {
		connection
		advice string
	}{
		{connection{secured.Login, nil}, "check that security.protocol"},
		{scram.with("ssl.ca.pem", r.certificate("another authority", nil).PEM()), "give its CA in ssl.ca.pem"},
		{scram.with("sasl.password", "s3cret-but-wrong"), "check the mechanism, the user and the password"},
	} {
		r.apply(c.yaml() + "\n" + consumers)
		r.tidemark("start ~g")
		console := r.serve()
		r.awaitContains(func() string { return r.listed("status ~g", "state", "reason") }, "waiting", c.advice)
		r.tidemark("stop ~g")
		console.stop()
	}
}

func TestApplyRefusesACertificateFileThatCannotBeUsed(t *testing.T) {
	r := onKfake(t)
	c := connection{r.address, []string{"security.protocol", "SSL", "ssl.ca.location", r.writeFile("not a certificate")}}
	r.refused(r.try("apply -f -", c.yaml()), "the CA: this is not PEM")
}

func TestAConsumersParametersOverrideItsBussAndItsClusters(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 3)
	file := r.file("buses: [{name: ~g, cluster: main, group_id: ~g, parameters: {client.id: of-the-bus}}]",
		"parameters: {client.id: of-the-consumer}, "+appends, "name: b, "+appends, "name: k, group_id: ~k, "+appends)
	r.apply(strings.Replace(file, "parameters: {", "parameters: {client.id: of-the-cluster, ", 1))
	r.tidemark("start ~k")
	console := r.serveStarted()
	r.awaitContains(func() string {
		groups, _ := r.kadm.DescribeGroups(t.Context(), r.named("~g"), r.named("~k"))
		return fmt.Sprint(groups)
	}, "of-the-consumer", "of-the-bus", "of-the-cluster")
	_, page := r.request(http.MethodGet, console.url+"/consumers/"+r.query(`select id from tidemark.consumers where name = 'b'`), "")
	r.contains(plainText(page), "client.id of-the-bus bus ~g", "heartbeat.interval.ms 200 cluster main", "isolation.level read_committed default",
		"Consumer c reads ~t with the same group id", "Consumer k reads ~t with another group id")
}
