// Package webtest tests the dashboard, its sign-in and its HTTPS on the real programs.
package webtest
