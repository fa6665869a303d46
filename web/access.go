package web

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"tidemark/internal/model"
	auth "tidemark/internal/service/user"
	"tidemark/internal/store"
	"tidemark/templates"
)

const sessionCookie = "tidemark_session"

var errSignedOut = errors.New("the request has no session")

// admit returns the request with its user and the sidebar's data, and an error unless the user has the role.
func (c *Console) admit(w http.ResponseWriter, r *http.Request, role model.Role) (*http.Request, error) {
	if role == anyone {
		return r, nil
	}
	viewer := viewerOf(r)
	viewer.User = model.User{Name: "demo", Role: model.RoleAdmin}
	var err error
	if !c.demo {
		var signedIn bool
		if viewer.User, signedIn, err = auth.Identify(r.Context(), c.DB, cookie(r, sessionCookie)); !signedIn {
			return r, cmp.Or(err, errSignedOut)
		}
	}
	if !wantsFragment(r) {
		viewer.Buses, err = store.ListBuses(r.Context(), c.DB)
		viewer.Notice = takeNotice(w, r)
	}
	if !viewer.User.Role.Includes(role) {
		err = model.Refuse(model.Forbidden, "your role (%v) does not allow this; ask an administrator", viewer.User.Role.Phrase())
	}
	return r.WithContext(templates.WithViewer(r.Context(), viewer)), err
}

func askToSignIn(w http.ResponseWriter, r *http.Request) {
	target := "/sign-in"
	if r.Method == http.MethodGet && r.URL.Path != "/" {
		target += "?back=" + url.QueryEscape(r.URL.RequestURI())
	}
	if wantsFragment(r) {
		redirectPage(w, target)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	http.Redirect(w, r, target, http.StatusSeeOther)
}

// actorOf is the signed-in user who made the request.
func actorOf(r *http.Request) model.Actor { return viewerOf(r).User.Actor() }

// author names the request's user in the journal.
func author(r *http.Request) string { return viewerOf(r).User.Name }

// address is the peer's own, unless that is a trusted proxy. What anyone else forwards could be made up to get round the limits on guessing.
func (c *Console) address(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr) // The server always sets host:port.
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		peer, _ := netip.ParseAddr(host) // No prefix holds what is not an address.
		forwarded, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !slices.ContainsFunc(c.Proxies, func(p netip.Prefix) bool { return p.Contains(peer.Unmap()) }) {
			break
		}
		host = forwarded.String()
	}
	return host
}
