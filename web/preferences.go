package web

import (
	"net/http"
	"time"

	"tidemark/internal/i18n"
	"tidemark/templates"
)

func cookie(r *http.Request, name string) string {
	if found, err := r.Cookie(name); err == nil {
		return found.Value
	}
	return ""
}

func withViewer(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		viewer := templates.Viewer{
			Language: i18n.Choose(cookie(r, "language"), r.Header.Get("Accept-Language")),
			Theme:    templates.ThemeSystem, Zone: time.UTC, URL: r.URL.RequestURI(),
		}
		if r.Method != http.MethodGet {
			viewer.URL = "/"
		}
		if theme := templates.Theme(cookie(r, "theme")); theme == templates.ThemeLight || theme == templates.ThemeDark {
			viewer.Theme = theme
		}
		if zone, err := time.LoadLocation(cookie(r, "zone")); err == nil {
			viewer.Zone = zone
		}
		next.ServeHTTP(w, r.WithContext(templates.WithViewer(r.Context(), viewer)))
	})
}

func savePreferences(w http.ResponseWriter, r *http.Request) error {
	const year = 365 * 24 * 60 * 60
	for _, name := range []string{"language", "theme"} {
		if value := r.PostFormValue(name); value != "" {
			http.SetCookie(w, &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: year, HttpOnly: true, SameSite: http.SameSiteLaxMode})
		}
	}
	return goBack(w, r)
}
