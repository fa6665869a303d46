// Package web is the console's HTTP side. It steers workers only through the database.
package web

import (
	"log/slog"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
	"tidemark/static"
)

// Console serves the pages.
type Console struct {
	DB      *store.DB
	Clients *kafka.Clients
	Log     *slog.Logger
}

// page handles a request; an error that it returns is shown by Console.fail.
type page func(w http.ResponseWriter, r *http.Request) error

type route struct {
	method, pattern string
	page            page
}

func (c *Console) routes() []route {
	return []route{
		{http.MethodGet, "/healthz", healthz},
		{http.MethodPost, "/preferences", savePreferences},

		{http.MethodGet, "/", c.overview},
		{http.MethodGet, "/buses/{bus}", c.bus},
		{http.MethodPost, "/buses/{bus}/start", c.startBus},
		{http.MethodPost, "/buses/{bus}/stop", c.stopBus},
		{http.MethodPost, "/buses/{bus}/run", c.runBus},
		{http.MethodPost, "/buses/{bus}/warnings/{warning}/acknowledge", c.acknowledgeWarning},
	}
}

const maxRequestBytes = 10 << 20

// Handler returns the whole console.
func (c *Console) Handler() http.Handler {
	router := chi.NewRouter()
	router.Use(middleware.Recoverer, middleware.GetHead, middleware.RequestSize(maxRequestBytes), middleware.Compress(5),
		securityHeaders, http.NewCrossOriginProtection().Handler, withViewer)
	router.Get(static.Prefix+"*", static.Serve)
	for _, route := range c.routes() {
		router.Method(route.method, route.pattern, c.handle(route.page))
	}
	router.NotFound(c.handle(func(http.ResponseWriter, *http.Request) error { return errNoPage }))
	return router
}

var errNoPage = model.Refuse(model.NotFound, "there is no page at this address")

// healthz says that the process is alive, whatever the database and Kafka are doing.
func healthz(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, err := w.Write([]byte("ok\n"))
	return err
}
