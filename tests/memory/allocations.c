// Counts the extension's allocations and makes a chosen one fail. It rewrites the extension's own table of imported
// functions, so it works on any build, and the interpreter and NumPy are not affected.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

atomic_long live_blocks, live_bytes;
atomic_long requests;              // How many allocations have been asked for.
long first_failure, last_failure;  // The requests that fail, counting from 1.

static bool fails(void) {
    const long request = ++requests;
    return request >= first_failure && request <= last_failure;
}

static void *counted(void *block, int sign) {
    if (!block) return NULL;
    live_blocks += sign;
    live_bytes += sign * (long)malloc_usable_size(block);
    return block;
}

static void *own_malloc(size_t bytes) { return fails() ? NULL : counted(malloc(bytes), 1); }
static void *own_calloc(size_t count, size_t bytes) { return fails() ? NULL : counted(calloc(count, bytes), 1); }

static int own_posix_memalign(void **block, size_t alignment, size_t bytes) {
    if (fails() || posix_memalign(block, alignment, bytes) != 0) return ENOMEM;
    counted(*block, 1);
    return 0;
}

static void *own_reallocarray(void *block, size_t count, size_t bytes) {
    if (fails()) return NULL;
    void *moved = reallocarray(counted(block, -1), count, bytes);
    counted(moved ? moved : block, 1);
    return moved;
}

// Wiping the block makes a use after this show.
static void own_free(void *block) {
    if (counted(block, -1)) explicit_bzero(block, malloc_usable_size(block));
    free(block);
}

// The interpreter's functions that make objects. None takes more than three words.
#define OBJECT_MAKERS(X)            \
    X(PyBytes_FromStringAndSize);   \
    X(PyCapsule_New);               \
    X(PyDict_Copy);                 \
    X(PyDict_New);                  \
    X(PyDict_Values);               \
    X(PyList_AsTuple);              \
    X(PyList_New);                  \
    X(PyLong_FromLong);             \
    X(PyLong_FromLongLong);         \
    X(PyLong_FromSize_t);           \
    X(PyLong_FromSsize_t);          \
    X(PyLong_FromUnsignedLongLong); \
    X(PyLong_FromVoidPtr);          \
    X(PyMem_Malloc);                \
    X(PySequence_Tuple);            \
    X(PyTuple_GetSlice);            \
    X(PyTuple_New);                 \
    X(_PyObject_GC_New);

void *PyErr_NoMemory(void);
#define DEFINE_MAKER(name)              \
    void *name(void *, void *, void *); \
    static void *own_##name(void *a, void *b, void *c) { return fails() ? PyErr_NoMemory() : name(a, b, c); }
OBJECT_MAKERS(DEFINE_MAKER)

static void *replacement_for(const char *name) {
#define REPLACE(function) \
    if (strcmp(name, #function) == 0) return (void *)own_##function
    REPLACE(malloc);
    REPLACE(calloc);
    REPLACE(posix_memalign);
    REPLACE(reallocarray);
    REPLACE(free);
    OBJECT_MAKERS(REPLACE);
    return NULL;
}

static ElfW(Xword) dynamic_entry(const struct link_map *library, ElfW(Sxword) tag) {
    const ElfW(Dyn) *entry = library->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
    return entry->d_un.d_val;
}

static int replace_in(const struct link_map *library, ElfW(Sxword) table_tag, ElfW(Sxword) size_tag) {
    const ElfW(Rela) *table = (void *)dynamic_entry(library, table_tag);
    const ElfW(Sym) *symbols = (void *)dynamic_entry(library, DT_SYMTAB);
    const char *names = (void *)dynamic_entry(library, DT_STRTAB);
    int count = 0;
    for (size_t i = 0; i < dynamic_entry(library, size_tag) / sizeof *table; i++) {
        void *replacement = replacement_for(names + symbols[ELF64_R_SYM(table[i].r_info)].st_name);
        const ElfW(Addr) slot = library->l_addr + table[i].r_offset;
        if (!replacement || mprotect((void *)(slot & -sysconf(_SC_PAGESIZE)), 1, PROT_READ | PROT_WRITE) != 0) continue;
        *(void **)slot = replacement;
        count++;
    }
    return count;
}

// Returns how many imports of the loaded library were replaced.
int watch_library(const char *path) {
    struct link_map *library;
    void *handle = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &library) != 0) return 0;
    return replace_in(library, DT_JMPREL, DT_PLTRELSZ) + replace_in(library, DT_RELA, DT_RELASZ);
}
