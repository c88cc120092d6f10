// Package alerttest tests the hub's rules, alerts and deliveries on the real programs.
package alerttest
