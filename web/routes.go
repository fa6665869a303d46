// Package web is the console's HTTP side. A page parses its request, calls a service, and renders what comes back.
package web

import (
	"log/slog"
	"net/http"
	"net/netip"
	"sync"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"tidemark/internal/model"
	"tidemark/internal/service"
	"tidemark/static"
	"tidemark/web/api"
)

// Console serves the pages.
type Console struct {
	Services service.Services
	Log      *slog.Logger

	// MetricsToken, if set, must be sent to /metrics. Proxies are the peers whose X-Forwarded-For is believed.
	MetricsToken string
	Proxies      []netip.Prefix
	// BasePath is where the console is served. Only base_path.go and cookies need to know it.
	BasePath model.BasePath
	// PublicURL is the address that people open, with BasePath. Only single sign-on needs it.
	PublicURL string
	// demo lets everyone in as an administrator.
	demo bool
	// api is built at its first request, since most processes never get one.
	api func() *api.API
}

// page handles a request; an error that it returns is shown by Console.fail.
type page func(w http.ResponseWriter, r *http.Request) error

type route struct {
	method, pattern string
	// role is the weakest that may ask. A route that names none is denied to everyone.
	role model.Role
	page page
}

// anyone marks a route that needs no sign-in.
const anyone model.Role = "anyone"

func (c *Console) routes() []route {
	const (
		get, post               = http.MethodGet, http.MethodPost
		viewer, operator, admin = model.RoleViewer, model.RoleOperator, model.RoleAdmin
	)
	return []route{
		{get, "/healthz", anyone, healthz},
		{get, "/readyz", anyone, c.readyz},
		{get, "/metrics", anyone, c.metrics},
		{post, "/preferences", anyone, savePreferences},
		{get, "/sign-in", anyone, c.signInForm},
		{post, "/sign-in", anyone, c.signIn},
		{get, "/sign-on", anyone, c.beginSignOn},
		{get, SignOnCallback, anyone, c.finishSignOn},
		{get, "/setup", anyone, c.setupForm},
		{post, "/setup", anyone, c.setUp},
		{post, "/sign-out", viewer, c.signOut},
		{get, "/account", viewer, accountForm},
		{post, "/account", viewer, c.changePassword},

		{get, "/search", viewer, c.search},
		{get, "/search/clusters/{id}", viewer, c.searchTopics},

		{get, "/", viewer, c.overview},
		{get, "/buses/{id}", viewer, c.bus},
		{post, "/buses/{id}/start", operator, c.startBus},
		{post, "/buses/{id}/stop", operator, c.stopBus},
		{post, "/buses/{id}/run", operator, c.runBus},
		{post, "/buses/{id}/warnings/{warning}/acknowledge", operator, c.acknowledgeWarning},
		{get, "/buses/{id}/settings", viewer, c.busSettings},
		{post, "/buses/{id}/settings", admin, c.saveBus},
		{get, "/buses/{id}/delete", admin, c.deleteBus},
		{post, "/buses/{id}/delete", admin, c.deleteBus},

		{get, "/buses/{id}/reset", operator, c.resetForm},
		{post, "/buses/{id}/reset", operator, c.resetForm},
		{post, "/buses/{id}/reset/apply", operator, c.applyReset},
		{post, "/buses/{id}/reset/export", operator, c.exportReset},
		{get, "/register", viewer, c.register},
		{get, "/register.csv", viewer, c.registerCSV},
		{get, "/buses/{id}/register", operator, c.registerRow},
		{post, "/buses/{id}/register", operator, c.registerRow},

		{get, "/consumers", viewer, c.consumers},
		{get, "/consumers/new", admin, c.newConsumer},
		{post, "/consumers/new", admin, c.saveConsumer},
		{get, "/consumers/topics", admin, c.suggestTopics},
		{get, "/consumers/{id}", viewer, c.consumer},
		{post, "/consumers/{id}", admin, c.saveConsumer},
		{post, "/consumers/{id}/block", operator, c.blockConsumer},
		{post, "/consumers/{id}/move", admin, c.moveConsumer},
		{get, "/consumers/{id}/delete", admin, deletion(c, (*model.Directory).ConsumerByID, "/consumers")},
		{post, "/consumers/{id}/delete", admin, deletion(c, (*model.Directory).ConsumerByID, "/consumers")},

		{get, "/producers", viewer, c.producers},
		{get, "/producers/new", admin, c.newProducer},
		{post, "/producers/new", admin, c.saveProducer},
		{get, "/producers/{id}", viewer, c.producer},
		{post, "/producers/{id}", admin, c.saveProducer},
		{post, "/producers/{id}/block", operator, c.blockProducer},
		{post, "/producers/{id}/resume", operator, c.resumeProducer},
		{get, "/producers/{id}/backfill", operator, c.backfill},
		{post, "/producers/{id}/backfill", operator, c.backfill},
		{get, "/producers/{id}/delete", admin, deletion(c, (*model.Directory).ProducerByID, "/producers")},
		{post, "/producers/{id}/delete", admin, deletion(c, (*model.Directory).ProducerByID, "/producers")},

		{get, "/outbox", viewer, c.outbox},
		{get, "/outbox/actions/{action}", operator, c.outboxAction},
		{post, "/outbox/actions/{action}", operator, c.outboxAction},
		{get, "/outbox/{id}/{message}", viewer, c.outgoingMessage},
		{get, "/outbox/{id}/{message}/body", viewer, c.downloadOutgoing},

		{get, "/dispatchers/new", admin, newDispatcher},
		{post, "/dispatchers/new", admin, c.saveDispatcher},
		{get, "/dispatchers/{id}", viewer, c.dispatcher},
		{post, "/dispatchers/{id}", admin, c.saveDispatcher},
		{get, "/dispatchers/{id}/delete", admin, deletion(c, (*model.Directory).DispatcherByID, "/consumers")},
		{post, "/dispatchers/{id}/delete", admin, deletion(c, (*model.Directory).DispatcherByID, "/consumers")},

		{get, "/clusters", viewer, c.clusters},
		{get, "/clusters/new", admin, newCluster},
		{post, "/clusters/new", admin, c.saveCluster},
		{get, "/clusters/{id}", viewer, c.cluster},
		{post, "/clusters/{id}", admin, c.saveCluster},
		{get, "/clusters/{id}/delete", admin, deletion(c, (*model.Directory).ClusterByID, "/clusters")},
		{post, "/clusters/{id}/delete", admin, deletion(c, (*model.Directory).ClusterByID, "/clusters")},

		{get, "/rules", viewer, c.ruleSets},
		{get, "/rules/new", admin, c.ruleSet},
		{post, "/rules/new", admin, c.saveRuleSet},
		{get, "/rules/{id}", viewer, c.ruleSet},
		{post, "/rules/{id}", admin, c.saveRuleSet},
		{get, "/rules/{id}/delete", admin, deletion(c, (*model.Directory).RuleSetByID, "/rules")},
		{post, "/rules/{id}/delete", admin, deletion(c, (*model.Directory).RuleSetByID, "/rules")},

		{get, "/modules", viewer, c.modules},
		{get, "/modules/new", admin, newModule},
		{post, "/modules/new", admin, c.saveModule},
		{get, "/modules/{id}", viewer, c.module},
		{post, "/modules/{id}", admin, c.saveModule},
		{get, "/modules/{id}/delete", admin, deletion(c, (*model.Directory).ModuleByID, "/modules")},
		{post, "/modules/{id}/delete", admin, deletion(c, (*model.Directory).ModuleByID, "/modules")},

		{get, "/inbox", viewer, c.inbox},
		{get, "/inbox/actions/{action}", operator, c.confirmInboxAction},
		{post, "/inbox/actions/{action}", operator, c.doInboxAction},
		{get, "/inbox/messages/{message}", viewer, c.message},
		{post, "/inbox/messages/{message}", operator, c.message},
		{get, "/inbox/messages/{message}/body", viewer, c.downloadMessage},
		{get, "/inbox/messages/{message}/rows", operator, c.addressedRows},
		{get, "/inbox/hashes", viewer, c.hashes},
		{post, "/inbox/hashes", operator, c.forgetHash},

		{get, "/topics", viewer, c.topics},
		{get, "/topics/{id}", admin, c.newTopic},
		{post, "/topics/{id}", admin, c.newTopic},
		{get, "/topics/{id}/{topic}", viewer, c.topicMessages},
		{get, "/topics/{id}/{topic}/messages.{format}", viewer, c.exportMessages},
		{get, "/topics/{id}/{topic}/{partition}/{offset}", viewer, c.topicMessage},
		{get, "/topics/{id}/{topic}/{partition}/{offset}/body", viewer, c.downloadTopicMessage},
		{get, "/topics/{id}/{topic}/produce", operator, c.produceForm},
		{post, "/topics/{id}/{topic}/produce", operator, c.produce},
		{get, "/topics/{id}/{topic}/load", admin, c.loadTopic},
		{post, "/topics/{id}/{topic}/load", admin, c.loadTopic},
		{get, "/topics/{id}/{topic}/settings", viewer, c.topicSettings},
		{post, "/topics/{id}/{topic}/settings", admin, c.changeTopic},

		{get, "/groups", viewer, c.groups},
		{get, "/groups/{id}", viewer, c.group},
		{get, "/groups/{id}/reset", operator, c.groupReset},
		{post, "/groups/{id}/reset", operator, c.groupReset},
		{post, "/groups/{id}/reset/apply", operator, c.applyGroupReset},
		{post, "/groups/{id}/reset/export", operator, c.exportReset},
		{get, "/groups/{id}/delete", admin, c.deleteGroup},
		{post, "/groups/{id}/delete", admin, c.deleteGroup},

		{get, "/brokers", viewer, c.brokers},
		{get, "/brokers/{id}/{broker}", viewer, c.broker},
		{get, "/schemas", viewer, c.subjects},
		{get, "/schemas/{id}", viewer, c.subject},
		{get, "/schemas/{id}/text", viewer, c.downloadSchema},
		{get, "/acls", viewer, c.acls},

		{get, "/journal", viewer, c.journal},
		{get, "/disk", viewer, c.diskUse},
		{get, "/alerts", viewer, c.alerts},
		{post, "/alerts", admin, c.saveAlerts},
		{get, "/settings", viewer, c.settings},
		{post, "/settings", admin, c.saveSettings},
		{get, "/settings/export", admin, c.exportDirectory},
		{get, "/adopt", admin, c.adoptionForm},
		{post, "/adopt/moved", admin, c.adoptAsMoved},
		{post, "/adopt/copy", admin, c.adoptAsCopy},
		{get, "/users", admin, c.users},
		{get, "/users/new", admin, newUser},
		{post, "/users/new", admin, c.saveUser},
		{get, "/users/{id}", admin, c.user},
		{post, "/users/{id}", admin, c.saveUser},
		{get, "/users/{id}/delete", admin, c.deleteUser},
		{post, "/users/{id}/delete", admin, c.deleteUser},
		{get, "/tokens", admin, c.tokens},
		{get, "/tokens/new", admin, newToken},
		{post, "/tokens/new", admin, c.issueToken},
		{get, "/tokens/{id}/delete", admin, c.deleteToken},
		{post, "/tokens/{id}/delete", admin, c.deleteToken},
		{get, api.ReferencePath, anyone, c.apiReference},
	}
}

const maxRequestBytes = 10 << 20

// Handler returns the whole console.
func (c *Console) Handler() chi.Router {
	c.api = sync.OnceValue(func() *api.API { return api.New(c.Services, c.Log, c.BasePath) })
	router := chi.NewRouter()
	router.Use(c.underBasePath, c.divertToAPI)
	router.Use(middleware.Recoverer, middleware.GetHead, middleware.RequestSize(maxRequestBytes), middleware.Compress(5),
		securityHeaders, http.NewCrossOriginProtection().Handler, c.withViewer)
	router.Get(static.Prefix+"*", static.Serve)
	for _, route := range c.routes() {
		router.Method(route.method, route.pattern, c.handle(route))
	}
	router.NotFound(c.handle(route{role: model.RoleViewer, page: func(http.ResponseWriter, *http.Request) error { return errNoPage }}))
	return router
}

// DemoHandler returns the console with no sign-in, for loopback only.
func (c *Console) DemoHandler() http.Handler {
	c.demo = true
	return loopbackOnly(c.Handler())
}

var errNoPage = model.Refuse(model.NotFound, "there is no page at this address")
