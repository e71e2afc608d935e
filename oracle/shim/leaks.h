// Finds the blocks that a request allocates and never frees.
//
// Every request keeps a balance of blocks, which costs an addition for each. A balance above zero
// may also be a table that is filled once, so a tracked request tells the two apart by repeating.
#pragma once

#include <execinfo.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstring>
#include <map>
#include <vector>

#include "shim.h"

extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void __libc_free(void *);
__attribute__((weak)) int __sanitizer_install_malloc_and_free_hooks(void (*)(const void *, size_t),
                                                                    void (*)(const void *));
}

static void record_trail(shim_trail &trail) {
    trail.count = backtrace(trail.frames, sizeof trail.frames / sizeof *trail.frames);
}

namespace leaks {

// A stack takes as long as a hundred allocations, and a leaked tree may have thousands.
constexpr size_t MOST_TRAILS = 32;

struct Block {
    // Its position among the allocations of its run, by which the next run knows it again.
    size_t serial;
    size_t size;
};

enum Stage { COUNTING, LISTING, TRACING, PAUSED };

static Stage stage = COUNTING;
static long balance, serial;
// What the listing run has allocated, and nothing has freed so far.
static std::map<uintptr_t, Block> live;
static std::map<size_t, shim_trail> trails;

// Keeps our own allocations out of the books.
struct Pause {
    Stage before = stage;
    Pause() { stage = PAUSED; }
    ~Pause() { stage = before; }
};

__attribute__((noinline)) static void track(const void *block, size_t size) {
    Pause pause;
    if (pause.before == LISTING) live[reinterpret_cast<uintptr_t>(block)] = {size_t(serial), size};
    if (auto wanted = trails.find(serial++); wanted != trails.end()) record_trail(wanted->second);
}

__attribute__((noinline)) static void forget(const void *block) {
    Pause pause;
    live.erase(reinterpret_cast<uintptr_t>(block));
}

static void allocated(const void *block, size_t size) {
    if (!block || stage == PAUSED) return;
    balance++;
    if (stage != COUNTING) track(block, size);
}

static void freed(const void *block) {
    if (!block || stage == PAUSED) return;
    balance--;
    if (stage != COUNTING) forget(block);
}

// As `malloc` and `free` below. A call of those goes through the loader's table.
static void *allocate(size_t size) {
    void *block = __libc_malloc(size);
    allocated(block, size);
    return block;
}

static void release(void *block) {
    freed(block);
    __libc_free(block);
}

// For a request in which we lose a block ourselves.
static void pass_over() { balance = LONG_MIN / 2; }

// A sanitizer's allocator takes the place of the functions below.
static void start() {
    if (__sanitizer_install_malloc_and_free_hooks) {
        __sanitizer_install_malloc_and_free_hooks(allocated, freed);
    }
}

// The serials of the live blocks, those first to which no other of them points.
static std::vector<size_t> roots_first() {
    std::map<size_t, bool> owned;
    for (const auto &[address, block] : live) {
        owned.try_emplace(block.serial, false);
        auto words = reinterpret_cast<const uintptr_t *>(address);
        for (size_t index = 0; live.size() > 1 && index < block.size / sizeof *words; index++) {
            auto target = words[index] ? live.find(words[index]) : live.end();
            if (target != live.end() && target->first != address)
                owned[target->second.serial] = true;
        }
    }
    std::vector<size_t> serials;
    for (bool wanted : {false, true}) {
        for (auto [position, is_owned] : owned) {
            if (is_owned == wanted) serials.push_back(position);
        }
    }
    return serials;
}

// Runs a request three times: to fill any tables, to list what stays, and to see where that is
// allocated. It leaks if the third run frees none of it. The trail is that of a block which no
// other leaked block owns, such as the root of a tree.
static bool find(auto run, shim_trail &trail) {
    auto run_in = [&](Stage wanted) {
        stage = wanted, balance = serial = 0;
        run();
        stage = PAUSED;
        return balance > 0;
    };
    bool leaks = run_in(COUNTING) && run_in(LISTING);
    std::vector<size_t> serials = roots_first();
    serials.resize(std::min(serials.size(), MOST_TRAILS));
    for (size_t position : serials) trails[position] = {};
    leaks = leaks && run_in(TRACING) && !live.empty();
    trail = {};
    for (size_t position : serials) {
        auto is_it = [&](const auto &entry) { return entry.second.serial == position; };
        if (!trail.count && std::any_of(live.begin(), live.end(), is_it)) trail = trails[position];
    }
    // Our own blocks must not be freed on the next request's account.
    std::vector<size_t>().swap(serials);
    live.clear(), trails.clear();
    stage = COUNTING;
    return leaks;
}

}  // namespace leaks

// The shim is opened with RTLD_DEEPBIND, so libclassad and the libraries that it needs bind to
// these.
extern "C" void *malloc(size_t size) noexcept { return leaks::allocate(size); }

extern "C" void *calloc(size_t count, size_t size) noexcept {
    void *block = __libc_calloc(count, size);
    leaks::allocated(block, count * size);
    return block;
}

extern "C" void *realloc(void *old, size_t size) noexcept {
    void *block = __libc_realloc(old, size);
    if (block || size == 0) leaks::freed(old);
    leaks::allocated(block, size);
    return block;
}

extern "C" char *strdup(const char *text) noexcept {
    size_t size = strlen(text) + 1;
    void *block = malloc(size);
    return static_cast<char *>(block ? memcpy(block, text, size) : nullptr);
}

extern "C" void free(void *block) noexcept { leaks::release(block); }
