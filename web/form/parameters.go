package form

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/service/directory"
)

// Parameter is a row of a parameters table. A secret's value never goes back to the browser: Sealed stands for it.
type Parameter struct {
	Key    string `schema:"key"`
	Value  string `schema:"value"`
	Sealed string `schema:"sealed"`
	Header bool   `schema:"-"`
}

// Name is the key under which the parameter is kept.
func (p Parameter) Name() string {
	if p.Header {
		return http.CanonicalHeaderKey(strings.TrimSpace(p.Key))
	}
	return directory.CanonicalKey(strings.TrimSpace(p.Key))
}

// IsSecret reports whether the value must never be shown.
func (p Parameter) IsSecret() bool {
	return model.Parameter{Key: p.Name(), Header: p.Header}.IsSecret()
}

// Parameters is a parameters table.
type Parameters []Parameter

func parametersOf(stored model.Parameters) (rows Parameters) {
	for _, p := range stored {
		rows = append(rows, Parameter{Key: p.Key, Value: p.Value, Sealed: base64.StdEncoding.EncodeToString(p.Sealed), Header: p.Header})
	}
	return rows
}

// model returns the row as a parameter. A secret is taken exactly as typed; if nothing is, the sealed one stays.
func (p Parameter) model() model.Parameter {
	parameter := model.Parameter{Key: p.Name(), Value: p.Value, Header: p.Header}
	if !p.IsSecret() {
		parameter.Value = strings.TrimSpace(p.Value)
		return parameter
	}
	sealed, err := base64.StdEncoding.DecodeString(p.Sealed)
	if p.Value == "" && err == nil && len(sealed) > 0 {
		parameter.Sealed = sealed
	}
	return parameter
}

// Model returns the parameters sorted by key, without blank rows.
func (rows Parameters) Model() (model.Parameters, error) {
	var (
		parameters model.Parameters
		errs       []error
	)
	for _, row := range rows {
		p := row.model()
		empty := p.Value == "" && p.Sealed == nil
		switch {
		case p.Key == "" && empty:
			continue
		case p.Key == "":
			errs = append(errs, model.RefuseField("parameters.", "name the parameter, or remove the row"))
		case empty:
			errs = append(errs, model.RefuseField("parameters."+p.Key, "give a value, or remove the row"))
		case parameters.Get(p.Key) != nil:
			errs = append(errs, model.RefuseField("parameters."+p.Key, "%v appears twice; remove or rename one", p.Key))
		default:
			parameters = append(parameters, p)
		}
	}
	return parameters.With(nil), model.All(errs...)
}

// conceal seals the secrets that were just typed, so that a form which is shown again keeps them without showing them.
func (rows Parameters) conceal(seal SealFunc) error {
	for i, row := range rows {
		if row.IsSecret() && row.Value != "" {
			sealed, err := seal(row.Value)
			if err != nil {
				return err
			}
			rows[i].Value = ""
			rows[i].Sealed = base64.StdEncoding.EncodeToString(sealed)
		}
	}
	return nil
}

// presets are the rows that each way of connecting needs.
var presets = map[string]Parameters{
	"add-tls":         {{Key: "security.protocol", Value: "SSL"}, {Key: "ssl.ca.pem"}},
	"add-certificate": {{Key: "security.protocol", Value: "SSL"}, {Key: "ssl.certificate.pem"}, {Key: "ssl.key.pem"}},
	"add-login":       {{Key: "security.protocol", Value: "SASL_SSL"}, {Key: "sasl.mechanism", Value: "SCRAM-SHA-512"}, {Key: "sasl.username"}, {Key: "sasl.password"}},
	"add-registry":    {{Key: "schema.registry.url"}},
	"add-oauth": {
		{Key: "security.protocol", Value: "SASL_SSL"}, {Key: "sasl.mechanism", Value: "OAUTHBEARER"},
		{Key: "sasl.oauthbearer.token.endpoint.url"}, {Key: "sasl.oauthbearer.client.id"}, {Key: "sasl.oauthbearer.client.secret"},
	},
}

// applyButton adds or removes rows, if that is what the pressed button asks.
func (rows Parameters) applyButton(do string) Parameters {
	if do == "add-parameter" {
		return append(rows, Parameter{})
	}
	for _, preset := range presets[do] {
		i := slices.IndexFunc(rows, func(row Parameter) bool { return row.Name() == preset.Key })
		if i < 0 {
			rows = append(rows, preset)
		} else if preset.Value == "SASL_SSL" && strings.EqualFold(rows[i].Value, "SSL") {
			// A login is being added to a cluster that already has TLS.
			rows[i] = preset
		}
	}
	return removeRow(rows, do, "remove-parameter")
}
