package form

import (
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/service/directory"
)

// Module is the form of an HTTP module.
type Module struct {
	Head
	Name    string     `schema:"name"`
	URL     string     `schema:"url"`
	Timeout string     `schema:"timeout"`
	Headers Parameters `schema:"parameters"`
}

// ModuleOf fills the form.
func ModuleOf(m model.Module) Module {
	return Module{Head{ID: int64(m.ID), Version: directory.VersionOf(m)}, m.Name, m.URL, m.Timeout.String(), parametersOf(m.Headers)}
}

func (f *Module) headers() Parameters {
	for i := range f.Headers {
		f.Headers[i].Header = true
	}
	return f.Headers
}

// Model returns the module as it was typed.
func (f *Module) Model() (m model.Module, err error) {
	m = model.Module{ID: model.ModuleID(f.ID), Name: strings.TrimSpace(f.Name), URL: strings.TrimSpace(f.URL), Timeout: model.ParseTimeout(strings.TrimSpace(f.Timeout))}
	m.Headers, err = f.headers().Model()
	return m, err
}

// Prepare readies the form to be shown again.
func (f *Module) Prepare(keyring secret.Keyring) error {
	f.Headers = f.Headers.obey(f.Do)
	return f.headers().Conceal(keyring)
}
