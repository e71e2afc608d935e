// Makes reads of freed or uninitialised memory repeatable. With the stock allocator they
// depend on every program that ran before.
//
// In a poisoned evaluation, fresh memory is filled with a pattern, and each small block has
// a page to itself that becomes unreadable when the block is freed. In a zeroed one, fresh
// memory holds zeros. An answer that differs between the two was read from uninitialised memory.
#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "leaks.h"

namespace poison {

constexpr int PATTERN = 0xA5;
constexpr size_t PAGE = 4096;
// Blocks beyond these come from malloc. Each page may become one of the kernel's mappings.
constexpr size_t PAGES = 8192;
constexpr size_t STACK_BYTES = 1 << 14;

static uint32_t memory = SHIM_STOCK;
alignas(PAGE) static char pages[PAGES][PAGE];
// Some blocks outlive their request, such as the library's last error message.
static bool live[PAGES];
static size_t next_page = 0;
// Only a recorded request fills these in, since that makes poisoning twice as slow.
static bool is_recording;
static shim_trail allocations[PAGES], releases[PAGES];

static bool fenced(const void *address) {
    auto at = reinterpret_cast<uintptr_t>(address);
    return at - reinterpret_cast<uintptr_t>(pages) < sizeof pages;
}

static size_t page_of(const void *address) {
    return (static_cast<const char *>(address) - pages[0]) / PAGE;
}

static void fill(void *block, size_t size) {
    memset(block, memory == SHIM_POISONED ? PATTERN : 0, size);
    // Keeps the compiler from dropping a store that nothing reads.
    asm volatile("" : : "r"(block) : "memory");
}

static void *allocate(size_t size) {
    while (memory == SHIM_POISONED && next_page < PAGES && live[next_page]) next_page++;
    void *block;
    if (memory == SHIM_POISONED && next_page < PAGES && size <= PAGE) {
        live[next_page] = true;
        if (is_recording) record_trail(allocations[next_page]);
        block = pages[next_page++];
    } else if (!(block = malloc(size))) {
        return nullptr;
    }
    fill(block, size);
    return block;
}

static void release(void *block) {
    if (!fenced(block)) return leaks::release(block);
    size_t page = page_of(block);
    live[page] = false;
    if (is_recording) record_trail(releases[page]);
    if (page < next_page) mprotect(block, PAGE, PROT_NONE);
}

static void start(uint32_t wanted) {
    is_recording = wanted == SHIM_RECORDED;
    memory = is_recording ? uint32_t{SHIM_POISONED} : wanted;
}

static void finish() {
    if (next_page) mprotect(pages, next_page * PAGE, PROT_READ | PROT_WRITE);
    next_page = 0;
    start(SHIM_STOCK);
}

__attribute__((noinline)) static void fill_stack() {
    if (memory != SHIM_STOCK) {
        char below[STACK_BYTES];
        fill(below, sizeof below);
    }
}

}  // namespace poison

// The shim is opened with RTLD_DEEPBIND, so libclassad binds to these.
__attribute__((noinline)) void *operator new(size_t size) {
    void *block = poison::memory == SHIM_STOCK ? leaks::allocate(size) : poison::allocate(size);
    if (!block) throw std::bad_alloc();
    return block;
}

__attribute__((noinline)) void operator delete(void *block) noexcept { poison::release(block); }

__attribute__((noinline)) void operator delete(void *block, size_t) noexcept {
    poison::release(block);
}
