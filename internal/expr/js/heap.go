package js

// A runtime's own limit does not keep a hundred of them from exhausting the process. So each asks the
// process's pool for its memory, a piece at a time. QuickJS's limit is set to what has been granted, and
// an allocation that fails is tried again after asking for more.
//
// The binding has no hook for that. This file therefore reaches into the runtime's C structure, and is
// the only one that does. heap_test.go fails if a new version of the library breaks it.

import (
	"reflect"
	"sync"
	"unsafe"

	"modernc.org/libc"
	"modernc.org/libquickjs"
	"modernc.org/quickjs"

	"github.com/nightherd-dev/nightherd/internal/security/memory"
)

// spareBytes is how much a runtime is granted beyond what it needs, so that it seldom has to ask.
const spareBytes = 1 << 20

// These are the types of QuickJS's allocating functions. state is the address of a runtime's counters.
type (
	mallocFunc  = func(tls *libc.TLS, state uintptr, size libquickjs.Tsize_t) uintptr
	reallocFunc = func(tls *libc.TLS, state, block uintptr, size libquickjs.Tsize_t) uintptr
)

var (
	// QuickJS's own functions are the same for every runtime, and are taken from the first.
	findOriginals   sync.Once
	originalMalloc  mallocFunc
	originalRealloc reallocFunc

	// heaps has the *heap of each runtime, by the address of its counters.
	heaps sync.Map
)

// heap is the memory of one runtime. It belongs to the same goroutine as that.
type heap struct {
	vm       *quickjs.VM
	counters *libquickjs.TJSMallocState
	limit    int64
	grant    *memory.Grant
	// refusal is set once the pool has had no room. The runtime is of no more use then.
	refusal error
}

// newHeap has a runtime take its memory from the pool of the limits. The caller must release the heap.
func newHeap(vm *quickjs.VM, limits Limits) *heap {
	address := reflect.ValueOf(vm).Elem().FieldByName("runtime").Elem().FieldByName("cRuntime").Uint()
	allocator := &(*libquickjs.TJSRuntime)(unsafe.Add(nil, address)).Fmalloc_ctx
	malloc := (*mallocFunc)(unsafe.Pointer(&allocator.Fmf.Fjs_malloc))
	realloc := (*reallocFunc)(unsafe.Pointer(&allocator.Fmf.Fjs_realloc))
	findOriginals.Do(func() { originalMalloc, originalRealloc = *malloc, *realloc })
	*malloc, *realloc = mallocFromPool, reallocFromPool

	h := &heap{vm: vm, counters: &allocator.Fmalloc_state, limit: int64(limits.Memory), grant: limits.Pool.NewGrant()}
	heaps.Store(h.key(), h)
	h.makeRoom(0)
	return h
}

func (h *heap) key() uintptr { return uintptr(unsafe.Pointer(h.counters)) }

// release must be called before the runtime is closed, since the next may get the same address.
func (h *heap) release() {
	heaps.Delete(h.key())
	h.grant.Release()
}

func mallocFromPool(tls *libc.TLS, state uintptr, size libquickjs.Tsize_t) uintptr {
	block := originalMalloc(tls, state, size)
	if block == 0 && askForMore(state, size) {
		return originalMalloc(tls, state, size)
	}
	return block
}

func reallocFromPool(tls *libc.TLS, state, old uintptr, size libquickjs.Tsize_t) uintptr {
	block := originalRealloc(tls, state, old, size)
	// A size of zero frees the block.
	if block == 0 && size > 0 && askForMore(state, size) {
		return originalRealloc(tls, state, old, size)
	}
	return block
}

// askForMore reports whether an allocation that has failed is worth trying again.
func askForMore(state uintptr, size libquickjs.Tsize_t) bool {
	found, _ := heaps.Load(state)
	h, isOpen := found.(*heap)
	if !isOpen || h.refusal != nil || size > libquickjs.Tsize_t(h.limit) {
		return false
	}
	h.makeRoom(int64(size))
	return h.refusal == nil
}

// makeRoom changes the grant to what the runtime has, and so many bytes more, within its own limit.
func (h *heap) makeRoom(bytes int64) {
	wanted := min(int64(h.counters.Fmalloc_size)+bytes+spareBytes, h.limit)
	h.refusal = h.grant.Resize(wanted)
	if h.refusal != nil {
		// The runtime is about to be closed. Until then, its grant would have others refused as well.
		h.grant.Release()
		h.vm.Interrupt() // A script could catch the failure, and go on with a wrong result.
		return
	}
	h.vm.SetMemoryLimit(uintptr(wanted))
}

// giveBackUnused returns to the pool what the runtime has freed.
func (h *heap) giveBackUnused() {
	if h.refusal == nil && h.counters.Fmalloc_limit > h.counters.Fmalloc_size+2*spareBytes {
		h.makeRoom(0)
	}
}
