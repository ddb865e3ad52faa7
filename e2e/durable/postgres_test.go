//go:build postgres

package durable_test

func init() { onPostgres = true }
