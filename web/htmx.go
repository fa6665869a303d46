package web

import "net/http"

// wantsFragment reports whether htmx made the request, and so expects part of a page.
func wantsFragment(r *http.Request) bool { return r.Header.Get("HX-Request") == "true" }

// showAsNotice has htmx put the response above the page, in place of swapping it in.
func showAsNotice(w http.ResponseWriter) {
	w.Header().Set("HX-Retarget", "#notice")
	w.Header().Set("HX-Reswap", "innerHTML")
}

// redirectPage has htmx leave the page, in place of swapping the new one into it.
func redirectPage(w http.ResponseWriter, url string) { w.Header().Set("HX-Redirect", url) }
