package handler

import (
	"bytes"
	"encoding/base64"
	"html"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"tidemark/internal/convert"
	"tidemark/internal/model"
	"tidemark/internal/payload"
)

const (
	// longestRefusal is how much is read of an answer whose status decides.
	longestRefusal = 64 << 10
	// longestAnswer bounds an answer that success_when must read whole.
	longestAnswer = 4 << 20
)

// CheckSuccessWhen refuses a module whose success_when no answer could be checked against.
func CheckSuccessWhen(module model.Module) error {
	_, err := convert.CompileExpectation(module.SuccessWhen)
	return model.InField("success_when", err)
}

func readAnswer(response *http.Response, limit int64) ([]byte, error) {
	return io.ReadAll(io.LimitReader(response.Body, limit))
}

// refusalIn is the failure that an answer other than 2xx stands for.
func (p *Post) refusalIn(response *http.Response) error {
	answer, _ := readAnswer(response, longestRefusal) // The status has said what matters.
	fault := faultOf(response.StatusCode)
	if fault == model.FaultOutage {
		answer = nil // It may differ each time, and then no outage would count as a repeat of the last.
	}
	// A module that does not read its answers quotes them as they came, unless decoding them brings a secret to light.
	quoted := p.withoutSecrets(string(bytes.TrimSpace(answer)))
	decoded := p.shown(answerText(answer, response.Header))
	if len(p.module.SuccessWhen) > 0 || strings.Count(decoded, model.Mask) > strings.Count(quoted, model.Mask) {
		quoted = decoded
	}
	failure := model.Fail(model.ReasonHTTPStatus, response.StatusCode, p.url, quoted)
	return &model.FaultError{Fault: fault, Err: failure, RetryAfter: RetryAfter(response.Header, time.Now(), longestPause), Status: response.StatusCode}
}

// checkAnswer returns nil if a 2xx answer meets success_when. One that does not is a refusal, as HTTP 422 would be.
func (p *Post) checkAnswer(response *http.Response, answer []byte) error {
	refuse := func(why model.Phrase) error {
		return &model.FaultError{Fault: model.FaultMessage, Err: model.Fail(model.ReasonHTTPStatus, response.StatusCode, p.url, why), Status: response.StatusCode}
	}
	if len(answer) > longestAnswer {
		return refuse(model.Say("the answer is larger than 4 MiB, the most that success_when reads"))
	}
	text := answerText(answer, response.Header)
	unmet := p.expectation.Unmet(text, response.Header.Values)
	switch {
	case unmet.IsZero():
		return nil
	case len(bytes.TrimSpace(text)) == 0:
		return refuse(model.Say("%v; the answer is empty", unmet))
	}
	return refuse(model.Say("%v; the answer is %v", unmet, p.shown(text)))
}

// answerText decodes an answer by its byte order mark or XML declaration, or else by its charset. Services often name
// no charset or a wrong one, so valid UTF-8 is taken as that, and windows-1251 is the last resort. If nothing fits, the
// bytes are returned as they are.
func answerText(answer []byte, header http.Header) []byte {
	_, parameters, _ := mime.ParseMediaType(header.Get("Content-Type")) // Without a charset, the others are tried.
	names := []string{"utf-8", parameters["charset"], "windows-1251"}
	if strings.HasPrefix(strings.ToLower(parameters["charset"]), "utf-16") {
		names = names[1:]
	}
	for _, name := range names {
		encoding, err := payload.LookupEncoding(name)
		if err != nil {
			continue
		}
		if text, err := encoding.Text(answer); err == nil {
			return text
		}
	}
	return answer
}

// jsonEscape also matches an escaped backslash, so that what follows one is left alone.
var jsonEscape = regexp.MustCompile(`\\(\\|/|u[0-9a-fA-F]{4})`)

// shown is an answer as a reason quotes it. Letters that JSON has escaped are spelt out, since some services escape all
// Cyrillic, and since an escape could hide a secret from the mask.
func (p *Post) shown(text []byte) string {
	readable := jsonEscape.ReplaceAllStringFunc(string(bytes.TrimSpace(text)), func(escape string) string {
		if escape == `\/` {
			return "/"
		}
		if spelt, err := strconv.Unquote(`"` + escape + `"`); err == nil && escape != `\\` {
			if character, _ := utf8.DecodeRuneInString(spelt); unicode.IsPrint(character) {
				return spelt
			}
		}
		return escape
	})
	return p.withoutSecrets(readable)
}

// withoutSecrets guards against a service that quotes the request in its answer.
func (p *Post) withoutSecrets(answer string) string {
	const shortest = 6
	for _, header := range p.module.Headers {
		if !header.IsSecret() {
			continue
		}
		for _, secret := range secretsIn(header.Value) {
			if len(secret) < shortest {
				continue
			}
			for _, spelling := range []string{secret, html.EscapeString(secret), url.QueryEscape(secret)} {
				answer = strings.ReplaceAll(answer, spelling, model.Mask)
			}
		}
	}
	return answer
}

// secretsIn lists a header's value, its words, and the login and password that Basic authentication encodes.
func secretsIn(value string) []string {
	words := strings.Fields(value)
	secrets := append([]string{value}, words...)
	if len(words) == 2 && strings.EqualFold(words[0], "Basic") {
		if login, err := base64.StdEncoding.DecodeString(words[1]); err == nil {
			_, password, _ := strings.Cut(string(login), ":")
			secrets = append(secrets, string(login), password)
		}
	}
	return secrets
}
