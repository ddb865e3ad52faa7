//go:build !cgo

package main

// This has the binary linked dynamically, with no need of a C compiler.
//
//go:cgo_import_dynamic _ _ "libc.so.6"
